#include "runner/outputs.h"

#include <fmt/format.h>

#include <filesystem>

#include "reports/html/page.h"
#include "reports/json.h"
#include "reports/profile/timeline.h"
#include "reports/results_folder.h"
#include "reports/sarif.h"
#include "reports/suppression_file.h"
#include "reports/text.h"
#include "runner/commands.h"

namespace cudnncheck {
namespace {

[[noreturn]] void fileError(std::string_view action, const std::string& path) {
  throw UsageError(fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(errno)));
}

/// Such as /dev/stdout, where truncating would wipe what the program wrote to a redirected stdout.
bool isStream(const std::string& path) {
  return (path.starts_with("/dev/") && !path.starts_with("/dev/shm/")) || path.starts_with("/proc/");
}

}  // namespace

std::ofstream openForWriting(const std::string& path, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  if (!file) fileError("write", path);
  return file;
}

void writeFile(const std::string& path, std::string_view text) {
  std::ofstream file = openForWriting(path, isStream(path) ? std::ios::app : std::ios::trunc);
  if (!(file << text << std::flush)) fileError("write", path);
}

void createFolder(const std::string& path) {
  std::error_code error;
  if (!path.empty()) std::filesystem::create_directories(path, error);
  if (error)
    throw UsageError(
        fmt::format("cannot create the folder {}: {}", std::filesystem::absolute(path).string(), error.message()));
}

std::ifstream openForReading(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fileError("read", path);
  return file;
}

std::string readFile(const std::string& path) {
  std::ifstream file = openForReading(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void checkOutputs(const Options& options) {
  const auto identityOf = [](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  };
  std::set<std::filesystem::path> taken;
  if (!options.suppressions.empty() &&
      (options.genSuppressions.empty() || identityOf(options.suppressions) != identityOf(options.genSuppressions)))
    taken.insert(identityOf(options.suppressions));
  for (const std::string& path :
       {options.json, options.html, options.sarif, options.timeline, options.genSuppressions, options.log})
    if (!path.empty() && !isStream(path) && !taken.insert(identityOf(path)).second)
      throw UsageError(fmt::format("{} is named for two purposes", path));
  if (std::filesystem::is_regular_file(options.genSuppressions)) readSuppressions(options.genSuppressions);
  for (const std::string& path : options.reportPaths())
    if (!path.empty() && !std::filesystem::is_fifo(path)) openForWriting(path, std::ios::app);
}

void emptyEarlierReports(const Options& options) {
  std::error_code saidWhenItIsWritten;
  for (const std::string& path : {options.json, options.html, options.sarif, options.timeline})
    if (!isStream(path)) std::filesystem::resize_file(path, 0, saidWhenItIsWritten);
}

void writeOutputs(const Options& options, const Report& report) {
  std::error_code gone;
  const std::string root = std::filesystem::current_path(gone);
  if (!options.json.empty()) writeFile(options.json, reportJson(report));
  if (!options.html.empty()) writeFile(options.html, reportHtml(report, root));
  if (!options.sarif.empty()) writeFile(options.sarif, reportSarif(report, root));
  if (!options.timeline.empty()) writeFile(options.timeline, timelineJson(report));
  if (const std::string& path = options.genSuppressions; !path.empty()) {
    const std::string added = suppressionsToAdd(report, path);
    if (!(openForWriting(path, std::ios::app) << added << std::flush)) fileError("write", path);
  }
}

int exitStatusOf(const Options& options, const Report& report) {
  if (options.failsFor(report)) return options.exitCode != 0 ? static_cast<int>(options.exitCode) : FoundErrors;
  if (report.losses.contains(std::string(unwrittenFileLoss))) return BadUsage;
  return (options.allowNoCalls ? missesNothing(report) : coversTheProgram(report)) ? Clean : NotAllChecked;
}

}  // namespace cudnncheck
