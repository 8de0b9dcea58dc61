// What the rules of the graph API have in common.
#pragma once

#include "checker/model/graph/building.h"
#include "checker/model/graph/describe_graph.h"
#include "checker/model/graph/execution.h"
#include "checker/model/graph/searches.h"
#include "checker/rules/memory.h"

namespace cudnncheck {

extern const Rule noPlanFound;

/// One finding for each graph. Until the process has ended, they are all notes.
std::vector<Finding> reportFailedSearches(const std::vector<PlanSearch>& searches, std::optional<int> exitStatus,
                                          const SiteNamer& moduleOf);
/// Whether it is one of those, for which the search's last attempt stands.
bool isOfFailedSearch(const Finding& finding);
Severity severityOf(const PlanSearch& search, std::optional<int> exitStatus);

/// A limit of cuDNN's engines that the graph breaks.
struct Constraint {
  std::string problem;
  std::string fix;
  std::vector<int64_t> uids;
};
/// Only a likely reason, once cuDNN has refused the graph.
std::optional<Constraint> brokenConstraint(const Graph& graph);

[[gnu::cold]] Pointer pointerOf(const Call& call, const Operand& operand);

inline void showGraph(const Graph& graph, Findings& out) {
  constexpr size_t mostOperationsShown = 8;
  for (std::string& line : listGraph(graph, mostOperationsShown)) out.line(std::move(line));
  drawGraph(graph, out.all().back().figure);
}

/// "uid 2, K of the attention: half [2, 4, 128, 64], aligned to 16".
inline std::string tensorLine(const GraphTensor& tensor) {
  return fmt::format("{}: {}", labelOf(tensor), describe(tensor));
}

}  // namespace cudnncheck
