#pragma once

#include <cstdint>

namespace cudnncheck {

/// What cuDNN says of a plan's engine. Where it says nothing, the worst is assumed.
struct EngineNotes {
  bool usesTensorCores = true, convertsInputs = false, roundsPartialSums = true, transforms = true;
  bool isNondeterministic = true, compilesAtRunTime = false;
  int64_t index = -1;
};

}  // namespace cudnncheck
