// Calls that return their real status and run nothing: they are made inside a stream capture that is thrown away.
#pragma once

#include "checker/model/fix_candidates.h"
#include "checker/model/graph/graph.h"
#include "worker/own_calls/own_gpu.h"

namespace cudnncheck {

/// Makes the changed call. If cuDNN accepts it, `remedy` gets the edits.
bool dryRun(const Call& call, const Candidate& changes, const OwnGpu& gpu, Remedy& remedy);

struct GraphTrial {
  bool hasValidParts = false;
  bool hadFailedRun = false;      // by the plan of an engine that was proposed before the one that works
  std::optional<int64_t> engine;  // the first whose plan runs
  HeuristicsMode mode{};
};

/// Builds the graph, asks the heuristics, and runs their plans.
GraphTrial dryRun(const Graph& graph, const OwnGpu& gpu);

}  // namespace cudnncheck
