// `cudnncheck extract`: writes a standalone program that shows one finding.
#include <fmt/format.h>

#include <iostream>

#include "checker/model/describe.h"
#include "reports/extract/program.h"
#include "reports/suppression_file.h"
#include "reports/text.h"
#include "reports/typed_words.h"
#include "runner/commands.h"
#include "runner/outputs.h"
#include "runner/traces.h"

namespace cudnncheck {

int extractCommand(const ExtractRequest& request) {
  int64_t number = 0;
  if (!parseNumber(request.finding, 1, INT32_MAX, number))
    throw UsageError(fmt::format("--finding must be a number from 1, not '{}'", request.finding));
  const std::vector<std::filesystem::path> files = traceFiles(request.traces);
  refuseToOverwrite(files, request.output);
  const trace::Extras extras{.suppressions = readSuppressions(request.suppressions)};
  Report report = checkTraces(files, extras);
  report.suppress(extras.suppressions);
  for (const std::string& loss : report.losses) std::cerr << noticeText(loss);
  std::erase_if(report.findings, [](const Finding& finding) { return finding.isSuppressed(); });
  if (number > std::ssize(report.findings))
    throw UsageError(fmt::format("there is no finding {}: `cudnncheck report --notes` shows {}", number,
                                 counted(std::ssize(report.findings), "finding")));

  const Finding& finding = report.findings[static_cast<size_t>(number - 1)];
  const std::filesystem::path& path = files[finding.trace];
  if (!is_regular_file(path)) throw UsageError(fmt::format("{} is read twice, so it must be a file", path.string()));
  const std::string title = fmt::format("Finding {}, {} in {},", number, finding.rule, finding.function);
  try {
    std::ifstream input = openForReading(path);
    writeFile(request.output, extract::programFor(finding, input, path));
  } catch (const extract::CannotRebuild& why) {
    std::cerr << noticeText(fmt::format("{} cannot be rebuilt: {}.", title, why.what()));
    return FoundErrors;
  }
  if (is_regular_file(std::filesystem::symlink_status(request.output)))
    std::cerr << noticeText(fmt::format("{} is in {}. Its first lines say how to build it.", title, request.output));
  return Clean;
}

}  // namespace cudnncheck
