#pragma once

#include "interpose/hooks/binding.h"
#include "reference/reference.h"

namespace cudnncheck {

/// Asks cuDNN about the engine of a plan that has just been finalized.
reference::EngineNotes readEngineNotes(uint64_t plan, Binding& library);

}  // namespace cudnncheck
