#pragma once

#include "worker/own_calls/own_call.h"
#include "worker/own_calls/own_gpu.h"

namespace cudnncheck {

/// The same numbers in every process: between -1 and 1, positive for a variance, and 0 to 3 for bytes. A buffer with
/// `contents` gets those, and any other gets zeros. `place` tells the buffers of one call apart.
bool fillWithSeededData(const OwnBuffer& buffer, size_t place, const OwnGpu& gpu);

}  // namespace cudnncheck
