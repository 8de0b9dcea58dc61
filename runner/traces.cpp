#include "runner/traces.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

#include "checker/ranks.h"
#include "reports/trace_writer.h"
#include "reports/typed_words.h"
#include "runner/commands.h"
#include "runner/outputs.h"

namespace cudnncheck {

namespace fs = std::filesystem;

std::vector<fs::path> tracesIn(const std::string& folder) {
  std::set<fs::path> inside;
  if (fs::is_directory(folder)) inside.insert(fs::directory_iterator(folder), {});
  std::erase_if(inside,
                [](const fs::path& path) { return normalised(path.extension().string()) != trace::fileSuffix; });
  return {inside.begin(), inside.end()};
}

void sayIfRunsAreMixed(const std::string& folder, Report& report) {
  std::vector<Process> processes;
  for (const fs::path& path : tracesIn(folder))
    if (std::ifstream file(fs::is_regular_file(path) ? path : ""); const auto process = trace::processOf(file))
      processes.push_back(*process);
  if (const size_t runs = countRuns(processes); runs > 1)
    report.caveats.insert(fmt::format(
        "{} holds the traces of {} different runs, and `report` mixes them. Give each run a folder of its own.", folder,
        runs));
}

std::vector<fs::path> traceFiles(const std::vector<std::string>& arguments) {
  std::vector<fs::path> files;
  std::set<fs::path> seen;
  const auto add = [&](const fs::path& path) {
    std::error_code notAFile;  // a pipe, or a mistake that opening it will name
    const fs::path identity = fs::canonical(path, notAFile);
    if (notAFile || seen.insert(identity).second) files.push_back(path);
  };
  for (const std::string& argument : arguments) {
    if (!fs::is_directory(argument)) {
      add(argument);
      continue;
    }
    const std::vector<fs::path> inside = tracesIn(argument);
    if (inside.empty()) throw UsageError(fmt::format("{} holds no {} file", argument, trace::fileSuffix));
    std::for_each(inside.begin(), inside.end(), add);
  }
  return files;
}

void awaitWriters(const std::vector<fs::path>& files) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 2s;  // the process may well be running still
  for (const fs::path& path : files) {
    std::error_code absent;
    const int file = fs::is_regular_file(path, absent) ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0) continue;
    while (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(1ms);
    close(file);
  }
}

void refuseToOverwrite(const std::vector<fs::path>& traces, const std::string& output) {
  std::error_code absent;
  for (const fs::path& path : traces)
    if (fs::equivalent(path, output, absent))
      throw UsageError(fmt::format("{} is one of the traces, so it is not overwritten", output));
}

Report checkTraces(const std::vector<fs::path>& files, const trace::Extras& extras) {
  awaitWriters(files);
  Report all;
  for (size_t place = 0; place < files.size(); ++place) {
    std::ifstream input = openForReading(files[place]);
    Report report;
    try {
      report = trace::check(input, files[place], extras);
    } catch (const trace::BadTrace& bad) {
      if (files.size() == 1) throw;
      report = *bad.readable;
      report.losses.insert(fmt::format("{}. It was not read any further.", bad.what()));
    }
    for (Finding& finding : report.findings) finding.trace = place;
    all.merge(report);
  }
  return all;
}

}  // namespace cudnncheck
