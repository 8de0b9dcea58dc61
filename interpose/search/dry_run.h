#pragma once

#include "checker/model/neighbours.h"
#include "interpose/search/rehearsal.h"

namespace cudnncheck {

/// Makes the changed call with descriptors and memory of our own. If cuDNN accepts it, `remedy` gets the changes.
bool dryRun(const Call& call, const Candidate& changes, Callee& library, const Rehearsal& rehearsal, Remedy& remedy);

}  // namespace cudnncheck
