#include "runner/checked_run.h"

#include <fmt/format.h>

#include <set>

#include "checker/tally.h"
#include "reports/json.h"
#include "reports/results_folder.h"
#include "runner/commands.h"
#include "runner/outputs.h"
#include "runner/own_files.h"

namespace cudnncheck {
namespace {

std::string preloadPath(const std::filesystem::path& scratch) {
  const std::filesystem::path library = ownPreload();
  if (!exists(library)) throw UsageError(fmt::format("{} is missing", library.string()));
  if (library.string().find_first_of(" :") == std::string::npos) return library;
  create_symlink(library, scratch / library.filename());  // LD_PRELOAD has no way to quote those
  return scratch / library.filename();
}

Report readProcessResults(std::filesystem::path path) {
  Report report = parseReport(readFile(path));
  const auto tally = std::make_unique<Tally>();
  openForReading(path.replace_extension(resultsTallySuffix)).read(reinterpret_cast<char*>(tally.get()), sizeof(Tally));
  tally->copyTo(report);
  return report;
}

}  // namespace

Variables CheckedRun::variables(Options options) const {
  options.resolvePathsFrom(std::filesystem::current_path());
  options.json = options.sarif = options.genSuppressions = "";  // `html` stays: it makes a process keep more
  const char* others = std::getenv("LD_PRELOAD");               // they stay first: AddressSanitizer insists on that
  return {{"LD_PRELOAD", fmt::format("{}{}{}", others ? others : "", others ? ":" : "", preloadPath(folder_.path()))},
          {optionsVariable, formatOptions(options)},
          {resultsFolderVariable, folder_.path()}};
}

Report CheckedRun::results() const {
  Report all;
  for (const auto& path : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder_.path()), {})) {
    if (path.extension() != resultsReportSuffix) continue;
    try {
      all.merge(readProcessResults(path));
    } catch (const std::exception& error) {
      all.caveats.insert(fmt::format("The results of one process are lost: {}", error.what()));
    }
  }
  return all;
}

}  // namespace cudnncheck
