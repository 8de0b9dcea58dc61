// `cudnncheck run`: checks a program as it runs.
#include <fmt/format.h>

#include <cstring>
#include <iostream>

#include "checker/ranks.h"
#include "reports/suppression_file.h"
#include "reports/text.h"
#include "runner/checked_run.h"
#include "runner/commands.h"
#include "runner/measured_advice.h"
#include "runner/outputs.h"
#include "runner/traces.h"

namespace cudnncheck {
namespace {

void prepareRecordings(const Options& options) {
  if (!options.log.empty()) writeFile(options.log, "");  // the processes append
  createFolder(options.trace);
  createFolder(options.save);
}

void awaitRecordings(const Options& options) {
  std::vector<std::filesystem::path> files = tracesIn(options.trace);
  files.emplace_back(options.log);
  awaitWriters(files);
}

}  // namespace

int runCommand(const Options& options, const std::vector<std::string>& program) {
  const std::vector<Suppression> suppressions = readSuppressions(options.suppressions);
  checkOutputs(options);
  prepareRecordings(options);
  const CheckedRun run;
  const Ending ending = runChild(program, run.variables(options), [&] { emptyEarlierReports(options); });

  awaitRecordings(options);
  Report report = run.results();
  addMeasuredAdvice(options, Source::Run, report);
  report.suppress(suppressions);
  sayIfRunsAreMixed(options.trace, report);
  if (ending.signal != 0)
    report.caveats.insert(
        fmt::format("The program was ended by signal {} ({}).", ending.signal, strsignal(ending.signal)));
  if (report.counts.calls == 0 && report.losses.empty())
    report.caveats.insert(
        "No cuDNN or cuBLAS call was seen, so nothing was checked. A statically linked cuDNN cannot be seen.");
  const bool colour = wantsColour(options.colour);
  if (ending.status != 0 && !options.notes) std::cerr << lastRefusalText(report, colour);
  const bool hasRanks = ranksOf(report).size() > 1;  // each has printed its own, in any order
  for (const Finding& finding : report.findings)
    if (finding.isUnseen && finding.isPrinted(options.notes))
      std::cerr << findingText(finding, colour);
    else if (hasRanks && finding.isSerious())
      std::cerr << headlineText(finding, colour);
  std::cerr << hintText(report, "--");
  std::cerr << summaryText(report, colour);
  writeOutputs(options, report);
  return ending.status != 0 ? ending.status : exitStatusOf(options, report);
}

}  // namespace cudnncheck
