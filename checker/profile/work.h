// How much a call has to compute and to move, whichever way the library goes about it.
#pragma once

#include "checker/model/call.h"

namespace cudnncheck {

struct Work {
  double flops = 0;  // of its products; 0 if it has none
  double bytes = 0;  // of its buffers, without the workspace
  DataType type = DataType::Untyped;
};

/// These are for a bound call that launches work.
Work workOf(const Call& call);
/// "half NCHW [32, 64, 56, 56], filter [64, 64, 3, 3]".
std::string shapeTextOf(const Call& call);
/// "convolution", "BatchNormalizationBackwardEx".
std::string operationOf(const Call& call);

/// A kind of layer, and the sizes in which its calls may differ from step to step.
struct LayerKind {
  uint64_t key = 0;
  std::vector<std::pair<std::string, int64_t>> sizes;
};

/// Also for a call that plans or searches.
LayerKind layerKindOf(const Call& call);

}  // namespace cudnncheck
