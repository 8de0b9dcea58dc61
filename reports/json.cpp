#include "reports/json.h"

#include "reports/json_values.h"

namespace cudnncheck {

// nlohmann/json finds these by name.
void to_json(Json& json, const WeightPiece& p) {
  json = {{"kind", p.kind},
          {"layer", p.layer},
          {"reverse", p.reverse},
          {"pseudo_layer", p.pseudoLayer},
          {"lin_layer_id", p.linLayerId},
          {"gate", p.gate},
          {"shape", {p.rows, p.columns}},
          {"offset", p.offset},
          {"bytes", p.bytes}};
}
void from_json(const Json& json, WeightPiece& p) {
  p = {json.at("kind"),         json.at("layer"), json.at("reverse"),     json.at("pseudo_layer"),
       json.at("lin_layer_id"), json.at("gate"),  json.at("shape").at(0), json.at("shape").at(1),
       json.at("offset"),       json.at("bytes")};
}
void to_json(Json& json, const RelatedStack& related) { json = {{"what", related.what}, {"stack", related.stack}}; }
void from_json(const Json& json, RelatedStack& related) { related = {json.at("what"), 0, json.at("stack")}; }
void to_json(Json& json, const WeightMap& m) {
  json = {{"network", m.network}, {"set_at", m.setAt},      {"bias_mode", m.biasMode}, {"bias_remark", m.biasRemark},
          {"formula", m.formula}, {"elements", m.elements}, {"bytes", m.bytes},        {"pieces", m.pieces}};
}
void from_json(const Json& json, WeightMap& m) {
  m = {json.at("network"), json.at("set_at"),   json.at("bias_mode"), json.at("bias_remark"),
       json.at("formula"), json.at("elements"), json.at("bytes"),     json.at("pieces")};
}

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
                        {"confirmed", finding.confirmed ? Json(*finding.confirmed) : Json()},
                        {"count", finding.count},
                        {"stack", finding.stack},
                        {"related", finding.related}});
  const Json summary = {{"calls", report.counts.calls},
                        {"errors", report.count(Severity::Error)},
                        {"warnings", report.count(Severity::Warning)},
                        {"notes", report.count(Severity::Note)},
                        {"graph_api_calls", report.counts.backendCalls},
                        {"pointers", report.counts.pointers},
                        {"pointers_with_bounds", report.counts.boundedPointers},
                        {"pointers_with_exact_bounds", report.counts.exactPointers},
                        {"loaded_plan_runs", report.counts.loadedPlanRuns},
                        {"unknown_plan_runs", report.counts.unknownPlanRuns},
                        {"libraries", report.libraries},
                        {"caveats", report.caveats}};
  return dump(
             {{"format", reportFormat}, {"summary", summary}, {"findings", findings}, {"rnn_weights", report.networks}},
             2) +
         "\n";
}

Report parseReport(std::string_view text) {
  const Json json = Json::parse(text);
  const Json& summary = json.at("summary");
  Report report;
  report.counts = {summary.at("calls"),
                   summary.at("graph_api_calls"),
                   summary.at("pointers"),
                   summary.at("pointers_with_bounds"),
                   summary.at("pointers_with_exact_bounds"),
                   summary.at("loaded_plan_runs"),
                   summary.at("unknown_plan_runs")};
  summary.at("libraries").get_to(report.libraries);
  summary.at("caveats").get_to(report.caveats);
  json.at("rnn_weights").get_to(report.networks);
  for (const Json& entry : json.at("findings")) {
    report.findings.push_back({entry.at("rule"), parseSeverity(entry.at("severity")), entry.at("function"),
                               entry.at("arguments"), entry.at("message"), entry.at("details"), entry.at("fix"),
                               entry.at("count"), entry.at("stack")});
    entry.at("related").get_to(report.findings.back().related);
    if (!entry.at("confirmed").is_null()) report.findings.back().confirmed = entry.at("confirmed").get<Remedy>();
  }
  return report;
}

std::string weightMapJson(const WeightMap& map) {
  return dump({{"format", reportFormat}, {"rnn_weights", Json::array({map})}}, 2) + "\n";
}

std::string rulesJson(std::span<const Rule* const> rules) {
  Json entries = Json::array();
  for (const Rule* rule : rules)
    entries.push_back({{"id", rule->id},
                       {"severity", severityName(rule->severity)},
                       {"title", rule->title},
                       {"explanation", rule->explanation},
                       {"source", rule->source},
                       {"silent", rule->reaction != Reaction::Refuses}});
  return dump({{"format", reportFormat}, {"rules", entries}}, 2) + "\n";
}

}  // namespace cudnncheck
