#include "reports/sarif.h"

#include <fmt/format.h>

#include <filesystem>

#include "checker/rules/catalog.h"
#include "reports/json_values.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

/// Braces would be placeholders.
Json sarifMessage(std::string_view text) {
  std::string escaped;
  for (const char letter : text) escaped.append(letter == '{' || letter == '}' ? 2 : 1, letter);
  return {{"text", escaped}};
}

std::string percentEncoded(std::string_view path) {
  std::string uri;
  for (const char letter : path) {
    const bool isPlain =
        (letter > 0 && std::isalnum(letter) != 0) || std::string_view("/-._~").find(letter) != std::string_view::npos;
    uri += isPlain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri;
}

class SarifWriter {
 public:
  explicit SarifWriter(std::filesystem::path root) : root_(std::move(root)) {}

  [[nodiscard]] Json result(const Finding& finding, size_t ruleIndex) const {
    std::vector<std::string> lines{fmt::format("{}: {}", placeText(finding), finding.message)};
    lines.insert(lines.end(), finding.details.begin(), finding.details.end());
    lines.push_back("Fix: " + finding.fix);
    Json result{
        {"ruleId", finding.rule},
        {"ruleIndex", ruleIndex},
        {"level", severityName(finding.severity)},
        {"message", sarifMessage(fmt::to_string(fmt::join(lines, "\n")))},
        {"occurrenceCount", finding.count},
        {"properties", {{"function", finding.function}, {"arguments", finding.arguments}, {"ranks", finding.ranks}}}};
    if (!finding.stack.empty()) result["locations"] = Json::array({location(ownFrame(finding.stack))});
    if (!finding.stack.empty()) result["stacks"].push_back(stack("called", finding.stack));
    for (const RelatedStack& related : finding.related)
      if (!related.stack.empty()) result["stacks"].push_back(stack(related.what, related.stack));
    if (finding.isSuppressed())
      result["suppressions"] = Json::array({{{"kind", "external"}, {"justification", finding.suppressedBy}}});
    return result;
  }

 private:
  [[nodiscard]] Json artifact(const std::filesystem::path& file) const {
    const std::filesystem::path relative = (root_ / file).lexically_normal().lexically_relative(root_);
    if (relative.empty() || *relative.begin() == "..")
      return {{"uri", "file://" + percentEncoded((root_ / file).lexically_normal().string())}};
    return {{"uri", percentEncoded(relative.string())}, {"uriBaseId", "SRCROOT"}};
  }

  [[nodiscard]] Json location(const Frame& frame) const {
    Json location = Json::object();
    const std::string& file = frame.file.empty() ? frame.module : frame.file;
    if (!file.empty()) location["physicalLocation"]["artifactLocation"] = artifact(file);
    if (!frame.file.empty() && frame.line > 0) location["physicalLocation"]["region"]["startLine"] = frame.line;
    if (!frame.function.empty())
      location["logicalLocations"] = Json::array({{{"fullyQualifiedName", frame.function}, {"kind", "function"}}});
    return location;
  }

  [[nodiscard]] Json stack(const std::string& what, const Stack& frames) const {
    Json listed = Json::array();
    for (const Frame& frame : frames) listed.push_back({{"location", location(frame)}, {"module", frame.module}});
    return {{"message", sarifMessage(what + " at")}, {"frames", listed}};
  }

  std::filesystem::path root_;
};

}  // namespace

std::string reportSarif(const Report& report, const std::string& root) {
  const std::vector<const Rule*>& all = catalog().rules;
  Json rules = Json::array(), results = Json::array(), suppressed = Json::array(), notices = Json::array();
  for (const Rule* rule : all)
    rules.push_back({{"id", rule->id},
                     {"shortDescription", sarifMessage(rule->title)},
                     {"fullDescription", sarifMessage(rule->explanation)},
                     {"help", sarifMessage(fmt::format("{} Source: {}.", rule->explanation, rule->source))},
                     {"defaultConfiguration", {{"level", severityName(rule->severity)}}}});
  const SarifWriter writer(root);
  // GitHub's code scanning ignores a result's `suppressions`, and would show it as an open alert.
  for (const Finding& finding : report.findings)
    (finding.isSuppressed() ? suppressed : results)
        .push_back(writer.result(
            finding, static_cast<size_t>(std::find(all.begin(), all.end(), findRule(finding.rule)) - all.begin())));
  for (const std::string& sentence : remarksOn(report))
    notices.push_back({{"level", "note"}, {"message", sarifMessage(sentence)}});
  Json run{
      {"tool", {{"driver", {{"name", "cudnncheck"}, {"version", CUDNNCHECK_VERSION}, {"rules", rules}}}}},
      {"invocations",
       Json::array({{{"executionSuccessful", coversTheProgram(report)}, {"toolExecutionNotifications", notices}}})},
      {"originalUriBaseIds",
       {{"SRCROOT", {{"uri", "file://" + percentEncoded((std::filesystem::path(root) / "").string())}}}}},
      {"results", results}};
  if (!suppressed.empty()) run["properties"]["suppressedResults"] = suppressed;
  if (!report.foundInJob.empty()) run["properties"][std::string(foundInJobKey)] = report.foundInJob;
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({run})}},
              2) +
         "\n";
}

}  // namespace cudnncheck
