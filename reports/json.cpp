#include "reports/json.h"

#include "reports/json_values.h"

namespace cudnncheck {
namespace {

constexpr int reportFormat = 1;

Severity parseSeverity(const std::string& name) {
  if (name == severityName(Severity::Error)) return Severity::Error;
  return name == severityName(Severity::Warning) ? Severity::Warning : Severity::Note;
}

}  // namespace

std::string reportJson(const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings)
    findings.push_back({{"rule", finding.rule},
                        {"severity", severityName(finding.severity)},
                        {"function", finding.function},
                        {"arguments", finding.arguments},
                        {"message", finding.message},
                        {"details", finding.details},
                        {"fix", finding.fix},
                        {"count", finding.count},
                        {"stack", finding.stack}});
  const Json summary = {{"calls", report.counts.calls},
                        {"errors", report.count(Severity::Error)},
                        {"warnings", report.count(Severity::Warning)},
                        {"notes", report.count(Severity::Note)},
                        {"graph_api_calls", report.counts.backendCalls},
                        {"pointers", report.counts.pointers},
                        {"pointers_with_bounds", report.counts.boundedPointers},
                        {"libraries", report.libraries},
                        {"caveats", report.caveats}};
  return dump({{"format", reportFormat}, {"summary", summary}, {"findings", findings}}, 2) + "\n";
}

Report parseReport(std::string_view text) {
  const Json json = Json::parse(text);
  const Json& summary = json.at("summary");
  Report report;
  report.counts = {summary.at("calls"), summary.at("graph_api_calls"), summary.at("pointers"),
                   summary.at("pointers_with_bounds")};
  summary.at("libraries").get_to(report.libraries);
  summary.at("caveats").get_to(report.caveats);
  for (const Json& entry : json.at("findings"))
    report.findings.push_back({entry.at("rule"), parseSeverity(entry.at("severity")), entry.at("function"),
                               entry.at("arguments"), entry.at("message"), entry.at("details"), entry.at("fix"),
                               entry.at("count"), entry.at("stack")});
  return report;
}

std::string rulesJson(std::span<const Rule* const> rules) {
  Json entries = Json::array();
  for (const Rule* rule : rules)
    entries.push_back({{"id", rule->id},
                       {"severity", severityName(rule->severity)},
                       {"title", rule->title},
                       {"explanation", rule->explanation},
                       {"source", rule->source}});
  return dump({{"format", reportFormat}, {"rules", entries}}, 2) + "\n";
}

}  // namespace cudnncheck
