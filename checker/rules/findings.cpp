#include "checker/rules/findings.h"

#include <algorithm>

namespace cudnncheck {

Findings& Findings::start(const Rule& rule, std::string message) {
  Finding& finding = all_.emplace_back();
  finding.rule = rule.id;
  finding.severity = rule.severity;
  finding.function = call_.function->name;
  finding.message = std::move(message);
  finding.site = call_.site;
  return *this;
}

Findings& Findings::blame(const Param& param) {
  constexpr size_t mostBlamed = 4;
  std::vector<std::string>& blamed = all_.back().arguments;
  if (blamed.size() < mostBlamed && std::find(blamed.begin(), blamed.end(), param.name.text) == blamed.end())
    blamed.emplace_back(param.name.text);
  return *this;
}

Findings& Findings::show(const Param& param) {
  return detail("{}: {}", param, describeArgument(call_, param, nameSite_));
}

Findings& Findings::cause(uint64_t identity) {
  all_.back().cause = identity;
  return *this;
}

Findings& Findings::severity(Severity severity) {
  all_.back().severity = severity;
  return *this;
}

bool Findings::hasError() const {
  return std::any_of(all_.begin(), all_.end(), [](const Finding& f) { return f.severity == Severity::Error; });
}

std::string withArticle(std::string_view noun) {
  const bool vowelSound = std::string_view("aeiouRL").find(noun.front()) != std::string_view::npos;  // RNN, LRN
  return fmt::format("{} {}", vowelSound ? "an" : "a", noun);
}

}  // namespace cudnncheck
