#pragma once

#include "worker/rerun/variants.h"

namespace cudnncheck {

// These time a call as the program made it, and then done in other ways.
Rerun timeOtherShapes(const Call& call, const RerunRequest& request, const OwnGpu& gpu);
Rerun timeOtherEngines(const Call& call, const RerunRequest& request, const OwnGpu& gpu);

}  // namespace cudnncheck
