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
  if (call_.function->step == Step::Run && call_["executionPlan"].object)
    finding.planSite = call_["executionPlan"].object->setAt;
  return *this;
}

Findings& Findings::blame(const Param& param) { return blameNamed(param.name.text); }

Findings& Findings::blameNamed(std::string_view name) {
  constexpr size_t mostBlamed = 4;
  std::vector<std::string>& blamed = all_.back().arguments;
  if (blamed.size() < mostBlamed && std::find(blamed.begin(), blamed.end(), name) == blamed.end())
    blamed.emplace_back(name);
  return *this;
}

Findings& Findings::line(std::string text) {
  if (!text.empty()) all_.back().details.push_back(std::move(text));
  return *this;
}

std::string Findings::shown(const Param& param) const {
  return fmt::format("{}: {}", param, describeArgument(call_, param, [this](Site site) { return siteName(site); }));
}

Findings& Findings::show(const Param& param) { return line(shown(param)); }

Findings& Findings::relate(std::string what, Site site) {
  all_.back().related.push_back({std::move(what), site});
  return *this;
}

Findings& Findings::cause(uint64_t identity) {
  all_.back().cause = identity;
  return *this;
}

Findings& Findings::severity(Severity severity) {
  all_.back().severity = severity;
  return *this;
}

Findings& Findings::relabel(const Rule& rule) {
  all_.back().rule = rule.id;
  return severity(rule.severity);
}

bool Findings::isNews(const Rule& rule) {
  if (!advised_) return true;
  const uint64_t key = call_.site * 0x9E3779B97F4A7C15U ^ Name::hashOf(rule.id) ^ uint64_t { call_.function->id } << 32;
  std::atomic<uint64_t>& slot = (*advised_)[(key ^ key >> 32) % advised_->size()];
  return slot.load(std::memory_order_relaxed) != key && slot.exchange(key, std::memory_order_relaxed) != key;
}

std::string withArticle(std::string_view noun) {
  const bool vowelSound = std::string_view("aeiouRL").find(noun.front()) != std::string_view::npos;  // RNN, LRN
  return fmt::format("{} {}", vowelSound ? "an" : "a", noun);
}

}  // namespace cudnncheck
