#pragma once

#include "worker/own_calls/own_call.h"
#include "worker/own_calls/own_gpu.h"

namespace cudnncheck {

/// The same numbers in every process: between -1 and 1, or positive for a variance. What has no such type gets zeros.
/// `place` tells the buffers of one call apart.
bool fillWithSeededData(const OwnBuffer& buffer, size_t place, const OwnGpu& gpu);

}  // namespace cudnncheck
