#pragma once

#include "checker/model/fix_candidates.h"
#include "worker/fix_search/discarded_capture.h"

namespace cudnncheck {

/// Makes the changed call with descriptors and memory of our own. If cuDNN accepts it, `remedy` gets the edits.
bool dryRun(const Call& call, const Candidate& changes, Callee& library, const DiscardedCapture& capture,
            Remedy& remedy);

}  // namespace cudnncheck
