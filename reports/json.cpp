#include "reports/json.h"

#include <utility>

#include "checker/ranks.h"
#include "reports/json_values.h"
#include "reports/text.h"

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

void to_json(Json& json, const Figure::Bounds& b) {
  json = {{"name", b.name}, {"needed", b.needed}, {"available", b.available}};
}
void from_json(const Json& json, Figure::Bounds& b) { b = {json.at("name"), json.at("needed"), json.at("available")}; }
void to_json(Json& json, const Figure::Shape& s) {
  json = {{"name", s.name}, {"type", s.type}, {"dims", s.dims}, {"odd", s.odd}};
}
void from_json(const Json& json, Figure::Shape& s) {
  s = {json.at("name"), json.at("type"), json.at("dims"), json.at("odd")};
}
void to_json(Json& json, const Figure::Step& s) {
  json = {{"name", s.name}, {"inputs", s.inputs}, {"outputs", s.outputs}};
}
void from_json(const Json& json, Figure::Step& s) { s = {json.at("name"), json.at("inputs"), json.at("outputs")}; }
void to_json(Json& json, const Figure::Spread& s) {
  json = {{"name", s.name}, {"dims", s.dims}, {"lowest", s.lowest}, {"highest", s.highest}};
}
void from_json(const Json& json, Figure::Spread& s) {
  s = {json.at("name"), json.at("dims"), json.at("lowest"), json.at("highest")};
}
void to_json(Json& json, const Figure& f) {
  json = {
      {"bounds", f.bounds}, {"shapes", f.shapes}, {"graph", f.graph}, {"network", f.network}, {"spreads", f.spreads}};
}
void from_json(const Json& json, Figure& f) {
  f = {json.at("bounds"), json.at("shapes"), json.at("graph"), json.at("network"),
       json.value("spreads", Json::array())};
}

void to_json(Json& json, const CallSummary& c) {
  json = {
      {"function", c.function}, {"site", c.site}, {"thread", c.thread}, {"status", c.status}, {"settings", c.settings}};
}
void from_json(const Json& json, CallSummary& c) {
  c = {json.at("function"), json.at("site"), json.at("thread"), json.at("status"), json.at("settings")};
}

void to_json(Json& json, const Configuration& c) {
  json = {{"function", c.function}, {"settings", c.settings}, {"calls", c.calls}, {"failures", c.failures}};
}
void from_json(const Json& json, Configuration& c) {
  c = {json.at("function"), json.at("settings"), json.at("calls"), json.at("failures")};
}

void to_json(Json& json, const Process& p) {
  json = {{"host", p.host},
          {"pid", p.pid},
          {"program", p.program},
          {"rank", p.rank},
          {"world_size", p.worldSize},
          {"libraries", p.libraries},
          {"exit_status", p.exitStatus}};
}
void from_json(const Json& json, Process& p) {
  p = {json.at("host"),       json.at("pid"),       json.at("program"),    json.at("rank"),
       json.at("world_size"), json.at("libraries"), json.at("exit_status")};
}

namespace {

constexpr int reportFormat = 1;

Severity parseSeverity(const std::string& name) {
  if (name == severityName(Severity::Error)) return Severity::Error;
  return name == severityName(Severity::Warning) ? Severity::Warning : Severity::Note;
}

Json findingJson(const Finding& finding) {
  Json json{{"rule", finding.rule},         {"severity", severityName(finding.severity)},
            {"function", finding.function}, {"arguments", finding.arguments},
            {"message", finding.message},   {"details", finding.details},
            {"fix", finding.fix},           {"confirmed", finding.confirmed ? Json(*finding.confirmed) : Json()},
            {"count", finding.count},       {"ranks", finding.ranks},
            {"stack", finding.stack},       {"related", finding.related}};
  json["layer"] = layerOf(finding.stack);
  json["operation"] = finding.operation;
  if (const auto& gain = finding.gain)
    json["gain"] = {
        {"seconds", gain->seconds}, {"seconds_afterwards", gain->secondsAfterwards}, {"share", gain->share}};
  if (finding.isSuppressed()) json["suppressed_by"] = finding.suppressedBy;
  return json;
}

Json findingsJson(const Report& report, bool suppressed) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings)
    if (finding.isSuppressed() == suppressed) findings.push_back(findingJson(finding));
  return findings;
}

Json summaryJson(const Report& report) {
  Json suppressions = Json::array();
  std::set<std::string> caveats = report.caveats;
  caveats.insert(report.losses.begin(), report.losses.end());
  for (const std::string& name : report.suppressions)
    suppressions.push_back({{"name", name}, {"hits", report.hitsOf(name)}});
  return {{"calls", report.counts.calls},
          {"errors", report.count(Severity::Error)},
          {"warnings", report.count(Severity::Warning)},
          {"notes", report.count(Severity::Note)},
          {"graph_api_calls", report.counts.backendCalls},
          {"pointers", report.counts.pointers},
          {"pointers_with_bounds", report.counts.boundedPointers},
          {"pointers_with_exact_bounds", report.counts.exactPointers},
          {"pointers_with_tensor", report.counts.tensorPointers},
          {"loaded_plan_runs", report.counts.loadedPlanRuns},
          {"unknown_plan_runs", report.counts.unknownPlanRuns},
          {"verified", report.verified ? Json(*report.verified) : Json()},
          {"libraries", report.libraries},
          {"caveats", caveats},
          {"complete", report.losses.empty()},
          {"environment", report.environment},
          {"processes", report.processes},
          {"odd_ranks", describeOddRanks(report)},
          {"suppressions", suppressions}};
}

Json startOfReport(const Report& report) {
  Json json{{"format", reportFormat}};
  if (!report.foundInJob.empty()) json[std::string(foundInJobKey)] = report.foundInJob;
  return json;
}

Json profileOf(const Report& report, Json (*write)(const Profile&)) {
  return report.profile ? write(*report.profile) : Json();
}

/// Without its braces.
std::string membersOf(const Json& object) {
  const std::string text = dump(object);
  return text.substr(1, text.size() - 2);
}

}  // namespace

Json wholeFindingJson(const Finding& finding) {
  Json json = findingJson(finding);
  json.update({{"figure", finding.figure}, {"calls_before", finding.callsBefore}});
  return json;
}

Finding parseFinding(const Json& json) {
  Finding finding{json.at("rule"),     parseSeverity(json.at("severity")),
                  json.at("function"), json.at("arguments"),
                  json.at("message"),  json.at("details"),
                  json.at("fix"),      json.at("count"),
                  json.at("stack")};
  json.at("related").get_to(finding.related);
  json.at("figure").get_to(finding.figure);
  json.at("calls_before").get_to(finding.callsBefore);
  json.at("ranks").get_to(finding.ranks);
  finding.operation = json.value("operation", "");
  if (const Json gain = json.value("gain", Json()); !gain.is_null())
    finding.gain = {gain.at("seconds"), gain.at("seconds_afterwards"), gain.at("share")};
  finding.suppressedBy = json.value("suppressed_by", "");
  if (!json.at("confirmed").is_null()) finding.confirmed = json.at("confirmed").get<Remedy>();
  return finding;
}

std::string reportJson(const Report& report) {
  Json json = startOfReport(report);
  json.update({{"summary", summaryJson(report)},
               {"findings", findingsJson(report, false)},
               {"suppressed", findingsJson(report, true)},
               {"rnn_weights", report.networks},
               {"profile", profileOf(report, profileJson)}});
  return dump(json, 2) + "\n";
}

std::string GrowingJson::tailOf(const Report& outline) const {
  std::string tail;
  for (size_t count = listed_; const Finding& provisional : std::span(outline.findings).subspan(outline.keptCount()))
    if (!provisional.isSuppressed()) tail += (count++ == 0 ? "\n" : ",\n") + dump(findingJson(provisional));
  Json rest = startOfReport(outline);
  rest.update({{"summary", summaryJson(outline)},
               {"rnn_weights", outline.networks},
               {"profile", profileOf(outline, profileJson)}});
  return tail + "],\n\"suppressed\":" + suppressed_ + ",\n" + membersOf(rest) + "}\n";
}

std::string GrowingJson::rewrite(const Report& report) {
  std::string head = "{\"findings\":[";
  listed_ = 0;
  for (const Finding& finding : std::span(report.findings).first(report.keptCount()))
    if (!finding.isSuppressed()) head += (listed_++ == 0 ? "\n" : ",\n") + dump(findingJson(finding));
  suppressed_ = dump(findingsJson(report, true));
  headBytes_ = head.size();
  return head + tailOf(report);
}

GrowingJson::Change GrowingJson::add(const Finding& finding, const Report& outline) {
  const std::string added = (listed_++ == 0 ? "\n" : ",\n") + dump(findingJson(finding));
  return {std::exchange(headBytes_, headBytes_ + added.size()), added + tailOf(outline)};
}

std::string validUtf8(std::string_view text) { return Json::parse(dump(text)); }

std::string resultsJson(const Report& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(wholeFindingJson(finding));
  return dump({{"summary", summaryJson(report)},
               {"caveats", report.caveats},
               {"losses", report.losses},
               {"findings", findings},
               {"rnn_weights", report.networks},
               {"profile", profileOf(report, wholeProfileJson)},
               {"configurations", report.configurations},
               {"unlisted_calls", report.unlistedCalls}});
}

std::string placedFindingLine(const Finding& finding, size_t place) {
  return dump({{"place", place}, {"finding", wholeFindingJson(finding)}, {"unseen", finding.isUnseen}}) + "\n";
}

std::pair<size_t, Finding> parsePlacedFinding(std::string_view line) {
  const Json json = Json::parse(line);
  Finding finding = parseFinding(json.at("finding"));
  finding.isUnseen = json.at("unseen");
  return {json.at("place"), std::move(finding)};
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
                   summary.at("unknown_plan_runs"),
                   summary.value("pointers_with_tensor", uint64_t{0})};
  if (const Json verified = summary.value("verified", Json()); !verified.is_null())
    report.verified = verified.get<Coverage>();
  if (!json.at("profile").is_null()) report.profile = parseProfile(json.at("profile"));
  summary.at("libraries").get_to(report.libraries);
  json.at("caveats").get_to(report.caveats);
  json.at("losses").get_to(report.losses);
  json.at("rnn_weights").get_to(report.networks);
  summary.at("environment").get_to(report.environment);
  summary.at("processes").get_to(report.processes);
  for (const Json& entry : summary.at("suppressions")) report.suppressions.push_back(entry.at("name"));
  json.at("configurations").get_to(report.configurations);
  report.unlistedCalls = json.at("unlisted_calls");
  for (const Json& entry : json.at("findings")) report.findings.push_back(parseFinding(entry));
  return report;
}

std::string remedyJson(const Remedy& remedy) { return dump(remedy); }
Remedy parseRemedy(std::string_view text) { return Json::parse(text).get<Remedy>(); }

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
