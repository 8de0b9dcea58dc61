#pragma once

#include "worker/rerun/variants.h"

namespace cudnncheck {

/// Times a call as the program made it, and then done in other ways.
Rerun timeAlternatives(const Call& call, const RerunRequest& request, const OwnGpu& gpu);

}  // namespace cudnncheck
