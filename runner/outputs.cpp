#include "runner/outputs.h"

#include <fmt/format.h>

#include <filesystem>

#include "reports/json.h"
#include "runner/commands.h"

namespace cudnncheck {
namespace {

[[noreturn]] void fileError(std::string_view action, const std::string& path) {
  throw UsageError(fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(errno)));
}

}  // namespace

std::ofstream openForWriting(const std::string& path, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  if (!file) fileError("write", path);
  return file;
}

void writeFile(const std::string& path, std::string_view text) {
  // Truncating /dev/stdout would wipe what the program wrote to a redirected stdout.
  std::ofstream file = openForWriting(path, path.starts_with("/dev/") ? std::ios::app : std::ios::trunc);
  if (!(file << text << std::flush)) fileError("write", path);
}

std::ifstream openForReading(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fileError("read", path);
  return file;
}

void checkOutputs(const Options& options) {
  if (!options.json.empty() && !std::filesystem::is_fifo(options.json)) openForWriting(options.json, std::ios::app);
}

void writeOutputs(const Options& options, const Report& report) {
  if (!options.json.empty()) writeFile(options.json, reportJson(report));
}

int exitStatusOf(const Options& options, const Report& report) {
  if (report.count(Severity::Error) != 0)
    return options.exitCode != 0 ? static_cast<int>(options.exitCode) : FoundErrors;
  return report.counts.calls == 0 ? NothingSeen : Clean;
}

}  // namespace cudnncheck
