#pragma once

#include "calling/graph_builder.h"
#include "checker/model/graph/graph.h"
#include "worker/fix_search/discarded_capture.h"

namespace cudnncheck {

struct GraphTrial {
  bool hasValidParts = false;
  bool hadFailedRun = false;      // by the plan of an engine that was proposed before the one that works
  std::optional<int64_t> engine;  // the first whose plan runs
  HeuristicsMode mode{};
};

/// Builds the graph, asks the heuristics, and runs their plans on memory of our own.
GraphTrial dryRun(const Graph& graph, Callee& library, const DiscardedCapture& capture);

}  // namespace cudnncheck
