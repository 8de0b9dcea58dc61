// `cudnncheck report`: checks recorded traces again.
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <optional>
#include <set>

#include "reports/text.h"
#include "reports/trace_reader.h"
#include "reports/trace_writer.h"
#include "runner/commands.h"
#include "runner/outputs.h"

namespace cudnncheck {
namespace {

namespace fs = std::filesystem;

/// A folder stands for the traces in it. A trace that is named twice counts once.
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
    std::set<fs::path> inside(fs::directory_iterator(argument), {});
    std::erase_if(inside,
                  [](const fs::path& path) { return normalised(path.extension().string()) != trace::fileSuffix; });
    if (inside.empty()) throw UsageError(fmt::format("{} holds no {} file", argument, trace::fileSuffix));
    std::for_each(inside.begin(), inside.end(), add);
  }
  return files;
}

void refuseToOverwrite(const std::vector<fs::path>& traces, const std::string& output) {
  std::error_code absent;
  for (const fs::path& path : traces)
    if (fs::equivalent(path, output, absent))
      throw UsageError(fmt::format("{} is one of the traces, so it is not overwritten", output));
}

}  // namespace

int reportCommand(const Options& options, const std::vector<std::string>& traces) {
  const std::vector<fs::path> files = traceFiles(traces);
  for (const std::string& output : {options.json, options.log}) refuseToOverwrite(files, output);
  checkOutputs(options);
  std::optional<std::ofstream> log;
  if (!options.log.empty()) log = openForWriting(options.log);
  Report report;
  for (const fs::path& path : files) {
    std::ifstream input = openForReading(path);
    report.merge(trace::check(input, path, log ? &*log : nullptr));
  }
  if (log && !log->flush()) throw UsageError(fmt::format("cannot write {}", options.log));
  const bool colour = wantsColour(options.colour, STDOUT_FILENO);
  for (const Finding& finding : report.findings)
    if (finding.severity != Severity::Note || options.notes) std::cout << findingText(finding, colour);
  std::cout << summaryText(report, colour) << std::flush;
  writeOutputs(options, report);
  return exitStatusOf(options, report);
}

}  // namespace cudnncheck
