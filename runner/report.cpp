// `cudnncheck report`: checks recorded traces again.
#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <optional>

#include "reports/suppression_file.h"
#include "reports/text.h"
#include "reports/trace_writer.h"
#include "runner/commands.h"
#include "runner/measured_advice.h"
#include "runner/outputs.h"
#include "runner/traces.h"

namespace cudnncheck {

int reportCommand(const Options& options, const std::vector<std::string>& traces) {
  const std::vector<std::filesystem::path> files = traceFiles(traces);
  for (const std::string& output : options.reportPaths()) refuseToOverwrite(files, output);
  refuseToOverwrite(files, options.log);
  const std::vector<Suppression> suppressions = readSuppressions(options.suppressions);
  checkOutputs(options);
  for (const std::filesystem::path& file : files)
    if (!is_fifo(file)) openForReading(file);
  emptyEarlierReports(options);
  std::optional<std::ofstream> log;
  if (!options.log.empty()) log = openForWriting(options.log);

  trace::Extras extras{.overview = !options.html.empty(), .suppressions = suppressions};
  if (log) extras.log = [&](std::string_view text) { *log << text; };
  createFolder(options.save);
  if (!options.save.empty())
    extras.save = [&](Finding finding, const trace::SavedFiles& saved) {
      if (const Suppression* suppression = suppressionFor(finding, suppressions))
        finding.suppressedBy = suppression->name;
      if (!finding.isPrinted(options.notes)) return;
      const std::string stem = fmt::format("{}/{}", options.save, saved.stem);
      refuseToOverwrite(files, stem + std::string(trace::fileSuffix));
      writeFile(stem + std::string(trace::fileSuffix), saved.trace);
      if (!saved.program.empty()) writeFile(stem + std::string(trace::programSuffix), saved.program);
    };
  Report report = checkTraces(files, extras);
  if (options.profiles() && !report.profile)
    report.caveats.insert("These traces have no times. Record them with --profile.");
  if (options.profile) addMeasuredAdvice(options, Source::Trace, report);
  report.suppress(suppressions);
  for (const std::string& argument : traces) sayIfRunsAreMixed(argument, report);
  if (log && !log->flush()) throw UsageError(fmt::format("cannot write {}", options.log));

  const bool colour = wantsColour(options.colour, STDOUT_FILENO);
  for (const Finding& finding : report.findings)
    if (finding.isPrinted(options.notes)) std::cout << findingText(finding, colour);
  std::cout << summaryText(report, colour) << std::flush;
  writeOutputs(options, report);
  return exitStatusOf(options, report);
}

}  // namespace cudnncheck
