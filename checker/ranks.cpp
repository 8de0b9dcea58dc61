#include "checker/ranks.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checker/model/words.h"
#include "checker/profile/profile.h"

namespace cudnncheck {
namespace {

/// Each can follow "it".
using Traits = std::set<std::string>;

std::map<int64_t, Traits> traitsByRank(const Report& report) {
  std::map<int64_t, Traits> traits;
  for (const Process& process : report.processes) {
    if (process.rank < 0) continue;
    Traits& own = traits[process.rank];
    for (const std::string& library : process.libraries) own.insert("uses " + library);
    if (process.exitStatus != 0)
      own.insert(process.exitStatus < 0 ? "did not reach its exit" : fmt::format("exited with {}", process.exitStatus));
  }
  for (const Finding& finding : report.findings)
    if (finding.isSerious())
      for (const int64_t rank : finding.ranks)
        traits[rank].insert(fmt::format("has {} in {}", finding.rule, finding.function));
  return traits;
}

std::string tellApart(const Traits& odd, const Traits& usual) {
  constexpr size_t mostTraits = 4;
  std::vector<std::string> extra, lacking;
  std::set_difference(odd.begin(), odd.end(), usual.begin(), usual.end(), std::back_inserter(extra));
  std::set_difference(usual.begin(), usual.end(), odd.begin(), odd.end(), std::back_inserter(lacking));
  std::vector<std::string>& told = extra.empty() ? lacking : extra;
  if (const size_t count = told.size(); count > mostTraits) {
    told.resize(mostTraits);
    told.push_back(fmt::format("{} more", count - mostTraits));
  }
  return fmt::format("{} {}", extra.empty() ? "each of those" : "it", joinedWithAnd(told));
}

std::string hostsOf(const Report& report, const std::set<int64_t>& ranks) {
  std::set<std::string> hosts;
  for (const Process& process : report.processes)
    if (ranks.contains(process.rank)) hosts.insert(process.host);
  return hosts.size() == 1 ? *hosts.begin() : counted(std::ssize(hosts), "host");
}

}  // namespace

std::string rankNames(const std::set<int64_t>& ranks) {
  std::vector<std::string> runs;
  for (auto rank = ranks.begin(); rank != ranks.end();) {
    const int64_t first = *rank;
    int64_t last = first;
    while (++rank != ranks.end() && *rank - 1 == last) last = *rank;
    runs.push_back(first == last ? fmt::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(runs, ", "));
}

std::set<int64_t> ranksOf(const Report& report) {
  std::set<int64_t> ranks;
  for (const Process& process : report.processes)
    if (process.rank >= 0) ranks.insert(process.rank);
  return ranks;
}

size_t countRuns(std::span<const Process> processes) {
  std::map<int64_t, std::set<std::string>> jobsByRank;
  size_t runs = 0;
  for (const Process& process : processes) {
    jobsByRank[process.rank].insert(process.job);
    runs = std::max(runs, jobsByRank[process.rank].size());
  }
  return runs;
}

std::vector<std::string> describeOddRanks(const Report& report) {
  constexpr size_t mostGroups = 8;
  const std::set<int64_t> seen = ranksOf(report);
  if (seen.size() < 2) return {};
  std::map<Traits, std::set<int64_t>> groups;
  for (const auto& [rank, traits] : traitsByRank(report)) groups[traits].insert(rank);
  const auto usual = std::max_element(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return std::pair(a.second.size(), b.first.size()) < std::pair(b.second.size(), a.first.size());
  });
  std::vector<std::string> sentences;
  for (const auto& [traits, ranks] : groups)
    if (traits != usual->first && sentences.size() < mostGroups)
      sentences.push_back(fmt::format("{} (on {}) {} from {}: {}.", rankNames(ranks), hostsOf(report, ranks),
                                      ranks.size() == 1 ? "differs" : "differ", rankNames(usual->second),
                                      tellApart(traits, usual->first)));
  int64_t worldSize = 0;
  for (const Process& process : report.processes)
    worldSize = std::max(worldSize, std::min(process.worldSize, mostRanks));
  std::set<int64_t> absent;
  for (int64_t rank = 0; rank < worldSize; ++rank)
    if (!seen.contains(rank)) absent.insert(rank);
  if (!absent.empty()) sentences.push_back(fmt::format("No call of {} was seen.", rankNames(absent)));
  for (std::string& sentence : sentences) sentence.front() = static_cast<char>(std::toupper(sentence.front()));
  if (report.profile) std::ranges::copy(describeSlowRanks(*report.profile), std::back_inserter(sentences));
  return sentences;
}

}  // namespace cudnncheck
