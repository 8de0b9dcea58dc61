// The ranks of a parallel job, and those that stand out.
#pragma once

#include "checker/report.h"

namespace cudnncheck {

/// "rank 2", "ranks 0-5, 7".
std::string rankNames(const std::set<int64_t>& ranks);
std::set<int64_t> ranksOf(const Report& report);
/// A sentence for each group of ranks that differs from the largest, for ranks of which nothing is known, and for
/// slow ones.
std::vector<std::string> describeOddRanks(const Report& report);
/// How many runs these processes belong to, at least. Ranks may each have been started as a job of their own.
size_t countRuns(std::span<const Process> processes);

}  // namespace cudnncheck
