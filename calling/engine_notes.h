#pragma once

#include "calling/callee.h"
#include "checker/model/graph/engine_notes.h"

namespace cudnncheck {

/// Asks cuDNN about the engine of a plan that has just been finalized. It may leave an error text.
EngineNotes readEngineNotes(uint64_t plan, Callee& library);

}  // namespace cudnncheck
