#include "runner/checked_run.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <set>
#include <thread>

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

using Clock = std::chrono::steady_clock;

/// A process keeps a lock on its tally. Those that the program has just told to end get a moment for that.
bool endsBefore(const std::filesystem::path& tally, Clock::time_point deadline) {
  const int file = open(tally.c_str(), O_RDONLY | O_CLOEXEC);
  const auto isLocked = [&] {
    struct flock lock {};
    lock.l_type = F_RDLCK;
    return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  };
  while (isLocked() && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  const bool hasEnded = !isLocked();
  close(file);
  return hasEnded;
}

Report readProcessResults(std::filesystem::path path, Clock::time_point deadline) {
  const bool hasEnded = endsBefore(path.replace_extension(resultsTallySuffix), deadline);
  const auto tally = std::make_unique<Tally>();
  openForReading(path).read(reinterpret_cast<char*>(tally.get()), sizeof(Tally));
  const Report rest = parseReport(readFile(path.replace_extension(resultsReportSuffix)));

  std::map<size_t, Finding> kept;  // threads may write them out of turn
  std::ifstream lines(path.replace_extension(resultsFindingsSuffix));
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    auto [place, finding] = parsePlacedFinding(line);
    kept[place] = std::move(finding);
  }
  Report report = rest;
  report.findings.clear();
  tally->copyTo(report);
  for (auto& [place, finding] : kept) report.findings.emplace_back(std::move(finding)).count = tally->countOf(place);
  report.findings.insert(report.findings.end(), rest.findings.begin(), rest.findings.end());

  if (const Process& process = report.processes.at(0); !hasEnded && process.exitStatus < 0)
    report.losses.insert(fmt::format("Process {} ({}) still runs, so what it finds from now on is missing.",
                                     process.pid, process.program));
  else
    tally->addLossesTo(report);
  return report;
}

}  // namespace

CheckedRun::CheckedRun() { writeFile(folder_.path() / allWrittenMarker, ""); }

Variables CheckedRun::variables(Options options) const {
  options.resolvePathsFrom(std::filesystem::current_path());
  options.json = options.sarif = options.genSuppressions = "";  // `html` and `timeline` make a process keep more
  const char* others = std::getenv("LD_PRELOAD");               // they stay first: AddressSanitizer insists on that
  return {{"LD_PRELOAD", fmt::format("{}{}{}", others ? others : "", others ? ":" : "", preloadPath(folder_.path()))},
          {optionsVariable, formatOptions(options)},
          {stderrVariable, identityOfStderr()},
          {resultsFolderVariable, folder_.path()}};
}

Report CheckedRun::results() const {
  Report all;
  const auto deadline = Clock::now() + std::chrono::seconds(2);
  std::error_code gone;
  for (const auto& path :
       std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder_.path(), gone), {})) {
    if (path.extension() != resultsReportSuffix) continue;
    try {
      all.merge(readProcessResults(path, deadline));
    } catch (const std::exception& error) {
      all.losses.insert(fmt::format("The results of one process are lost: {}", error.what()));
    }
  }
  if (gone)
    all.losses.insert(fmt::format("The results in {} are lost: {}.", folder_.path().string(), gone.message()));
  else if (!exists(folder_.path() / allWrittenMarker))
    all.losses.emplace(unwrittenFileLoss);
  return all;
}

}  // namespace cudnncheck
