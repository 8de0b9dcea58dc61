// The ways in which cuDNN can run a recorded call or graph.
#pragma once

#include <functional>

#include "checker/model/fix_candidates.h"
#include "checker/profile/rerun.h"
#include "worker/rerun/real_run.h"

namespace cudnncheck {

/// One that has run.
struct Variant {
  RealRun& run;
  std::string engine;  // "engine 5", or the algorithm
  int64_t engineIndex = -1, workspaceBytes = 0;
  bool usesTensorCores = false, isNondeterministic = false;
};

/// Visits the changed call, or each plan that the heuristics propose for the changed graph, until `visit` returns true.
void forEachVariant(const Call& call, const Candidate& changes, const RerunRequest& request, const OwnGpu& gpu,
                    const std::function<bool(const Variant&)>& visit);

}  // namespace cudnncheck
