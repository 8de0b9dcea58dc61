#pragma once

#include "checker/model/neighbours.h"
#include "interpose/rehearsal.h"

namespace cudnncheck {

/// Whether the model holds enough to make the call again.
bool canBeRehearsed(const Call& call);

/// Makes the changed call with descriptors and memory of our own. If cuDNN accepts it, `remedy` gets the changes.
bool dryRun(const Call& call, const Candidate& changes, Binding& library, const Rehearsal& rehearsal, Remedy& remedy);

}  // namespace cudnncheck
