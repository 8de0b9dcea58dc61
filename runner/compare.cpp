// `cudnncheck compare`: one program's calls under two installations, or two recorded runs.
#include <fmt/format.h>

#include <iostream>

#include "reports/compare/comparison_formats.h"
#include "reports/text.h"
#include "reports/typed_words.h"
#include "runner/commands.h"
#include "runner/compare_installations.h"
#include "runner/outputs.h"
#include "runner/traces.h"

namespace cudnncheck {
namespace {

/// `name` receives what it is, in words.
Report readRun(const std::string& typed, std::string& name, Comparison& comparison) {
  Report report = checkTraces(traceFiles({typed}), {.overview = true});
  std::vector<std::string> facts;
  for (const Library& library : report.libraries)
    facts.push_back(fmt::format("{} {}", library.name, versionName(library.version)));
  name = facts.empty() ? typed : fmt::format("{} ({})", typed, fmt::join(facts, ", "));
  comparison.remarks.insert(comparison.remarks.end(), report.losses.begin(), report.losses.end());
  return report;
}

}  // namespace

int compareCommand(const CompareRequest& request) {
  const Options& options = request.options;
  if (request.installations.empty() ? request.traces.size() != 2 : request.installations.size() != 2)
    throw UsageError("compare what? Give two recorded runs, OLD NEW, or traces with --cudnn OLD --cudnn NEW");
  int64_t percent = 0;
  if (std::string_view typed = trimmed(request.tolerance);
      !parseNumber(typed.substr(0, typed.size() - (typed.ends_with('%') ? 1 : 0)), 1, 10000, percent))
    throw UsageError(
        fmt::format("--tolerance must be a number of percent from 1 to 10000, not '{}'", request.tolerance));
  const std::vector<std::filesystem::path> files = traceFiles(request.traces);
  for (const std::string& output : options.reportPaths()) refuseToOverwrite(files, output);
  checkOutputs(options);
  emptyEarlierReports(options);

  Comparison comparison{.tolerance = static_cast<double>(percent) / 100};
  if (request.installations.empty()) {
    const Report old = readRun(request.traces[0], comparison.before, comparison);
    comparison.add(old, readRun(request.traces[1], comparison.after, comparison));
  } else {
    compareInstallations(files, request.installations[0], request.installations[1], comparison);
  }
  comparison.sort();
  std::cout << comparisonText(comparison) << std::flush;
  if (!options.json.empty()) writeFile(options.json, comparisonJson(comparison));
  if (!options.html.empty()) writeFile(options.html, comparisonHtml(comparison));
  if (comparison.regressionCount() != 0) return FoundErrors;
  return comparison.configurations == 0 ? NotAllChecked : Clean;
}

}  // namespace cudnncheck
