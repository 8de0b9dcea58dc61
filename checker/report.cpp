#include "checker/report.h"

#include <algorithm>
#include <tuple>

namespace cudnncheck {
namespace {

bool isSameMistake(const Finding& a, const Finding& b) {
  if (std::tie(a.rule, a.function, a.arguments) != std::tie(b.rule, b.function, b.arguments)) return false;
  if (a.stack.empty() || b.stack.empty()) return a.message == b.message;
  const Frame& first = a.stack.front();
  const Frame& second = b.stack.front();
  return std::tie(first.module, first.offset, first.file, first.line) ==
         std::tie(second.module, second.offset, second.file, second.line);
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
  return *this;
}

size_t Report::count(Severity severity) const {
  return static_cast<size_t>(std::count_if(findings.begin(), findings.end(),
                                           [&](const Finding& finding) { return finding.severity == severity; }));
}

void Report::merge(const Report& other) {
  counts += other.counts;
  libraries.insert(other.libraries.begin(), other.libraries.end());
  caveats.insert(other.caveats.begin(), other.caveats.end());
  for (const WeightMap& map : other.networks)
    if (std::none_of(networks.begin(), networks.end(),
                     [&](const WeightMap& own) { return own.network == map.network; }))
      networks.push_back(map);
  const auto earlier = static_cast<std::ptrdiff_t>(findings.size());
  for (const Finding& finding : other.findings) {
    const auto end = findings.begin() + earlier;
    const auto same =
        std::find_if(findings.begin(), end, [&](const Finding& own) { return isSameMistake(own, finding); });
    if (same == end)
      findings.push_back(finding);
    else
      same->count += finding.count;
  }
  std::stable_partition(findings.begin(), findings.end(),
                        [](const Finding& f) { return f.severity != Severity::Note; });
}

}  // namespace cudnncheck
