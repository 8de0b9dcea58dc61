#include "checker/report.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "checker/frames.h"
#include "checker/profile/profile.h"

namespace cudnncheck {
namespace {

using MistakeKey = std::tuple<std::string, Severity, std::string, std::vector<std::string>, std::string, uint64_t>;

MistakeKey mistakeKeyOf(const Finding& finding) {
  const auto where = [&] {
    if (finding.stack.empty()) return std::hash<std::string>{}(finding.message);
    return pathHashOf(finding.severity == Severity::Note ? Stack{finding.stack.front()} : finding.stack);
  };
  return {finding.rule, finding.severity, finding.function, finding.arguments, finding.suppressedBy, where()};
}

/// One process may keep several findings with one key, such as those of different plans. They pair off in their order.
void mergeFindings(std::vector<Finding>& findings, const std::vector<Finding>& added) {
  std::multimap<MistakeKey, size_t> unpaired;
  for (size_t place = 0; place < findings.size() && !added.empty(); ++place)
    unpaired.emplace(mistakeKeyOf(findings[place]), place);
  for (const Finding& finding : added) {
    const auto [same, end] = unpaired.equal_range(mistakeKeyOf(finding));
    if (same == end) {
      findings.push_back(finding);
      continue;
    }
    findings[same->second].count += finding.count;
    findings[same->second].ranks.insert(finding.ranks.begin(), finding.ranks.end());
    findings[same->second].isUnseen &= finding.isUnseen;
    unpaired.erase(same);
  }
}

void addOnce(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

void mergeConfigurations(Report& report, const Report& other) {
  std::map<std::pair<std::string, std::vector<std::string>>, size_t> places;
  for (size_t place = 0; place < report.configurations.size(); ++place)
    places[{report.configurations[place].function, report.configurations[place].settings}] = place;
  report.unlistedCalls += other.unlistedCalls;
  for (const Configuration& added : other.configurations) {
    if (const auto same = places.find({added.function, added.settings}); same != places.end()) {
      report.configurations[same->second].calls += added.calls;
      report.configurations[same->second].failures += added.failures;
    } else if (report.configurations.size() < Report::mostConfigurations) {
      places[{added.function, added.settings}] = report.configurations.size();
      report.configurations.push_back(added);
    } else {
      report.unlistedCalls += added.calls;
    }
  }
}

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  calls += other.calls;
  backendCalls += other.backendCalls;
  pointers += other.pointers;
  boundedPointers += other.boundedPointers;
  exactPointers += other.exactPointers;
  loadedPlanRuns += other.loadedPlanRuns;
  unknownPlanRuns += other.unknownPlanRuns;
  tensorPointers += other.tensorPointers;
  return *this;
}

size_t Report::count(Severity severity) const {
  return static_cast<size_t>(std::count_if(findings.begin(), findings.end(), [&](const Finding& finding) {
    return finding.severity == severity && !finding.isSuppressed();
  }));
}

uint64_t Report::hitsOf(const std::string& suppression) const {
  uint64_t hits = 0;
  for (const Finding& finding : findings) hits += finding.suppressedBy == suppression ? finding.count : 0;
  return hits;
}

void Report::suppress(std::span<const Suppression> given) {
  for (const Suppression& suppression : given) addOnce(suppressions, suppression.name);
  for (Finding& finding : findings)
    if (const Suppression* suppression = suppressionFor(finding, given)) finding.suppressedBy = suppression->name;
}

void Report::merge(const Report& other) {
  counts += other.counts;
  if (other.verified) (verified ? *verified : verified.emplace()) += *other.verified;
  if (other.profile) profile = std::make_shared<Profile>(Profile(profile ? *profile : Profile{}) += *other.profile);
  libraries.insert(other.libraries.begin(), other.libraries.end());
  caveats.insert(other.caveats.begin(), other.caveats.end());
  losses.insert(other.losses.begin(), other.losses.end());
  processes.insert(processes.end(), other.processes.begin(), other.processes.end());
  environment.insert(other.environment.begin(), other.environment.end());
  for (const std::string& name : other.suppressions) addOnce(suppressions, name);
  mergeConfigurations(*this, other);
  for (const WeightMap& map : other.networks)
    if (std::none_of(networks.begin(), networks.end(),
                     [&](const WeightMap& own) { return own.network == map.network; }))
      networks.push_back(map);
  mergeFindings(findings, other.findings);
  sortFindings();
}

void Report::sortFindings() {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::pair(finding.severity == Severity::Note, finding.gain ? -finding.gain->share : 0.0);
  });
}

}  // namespace cudnncheck
