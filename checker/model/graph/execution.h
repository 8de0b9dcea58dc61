// A plan and a variant pack together: which memory an execution touches.
#pragma once

#include "checker/model/call.h"
#include "checker/model/graph/graph.h"

namespace cudnncheck {

/// These are null unless the argument is one, and for a plan, finalized.
const Backend* planOf(const Call& call);
const Backend* packOf(const Call& call);

/// Makes an operand of each pointer of the pack, and a last one of its workspace. Facts that they have are kept.
void bindPack(Call& call);
inline bool isWorkspace(const Call& call, const Operand& operand) { return &operand == &call.operands.back(); }
/// Nothing where elements have no address of their own, or their place is not known.
std::optional<Tensor> layoutOf(const Call& call, const Operand& operand);

/// Whether one address stands in for most buffers.
bool hasStandInPointers(const Call& call);
/// cudnn-frontend has a plan load its kernels by running it on stand-ins, inside a capture that it discards.
inline bool isWarmUp(const Call& call) { return call.capturing && hasStandInPointers(call); }

}  // namespace cudnncheck
