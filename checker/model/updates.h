// What each successful setter puts into its object. The API table's rows name these.
#pragma once

#include "checker/model/call.h"

namespace cudnncheck {

/// Takes over a descriptor that cuDNN filled, as read back from it:
///   tensor       type, rank, dims, strides
///   filter       type, rank, dims, format
///   convolution  compute type, rank, padding, strides, dilation, mode, groups, math type
/// Anything else leaves the contents unknown.
void fillObject(std::span<const int64_t> values, Object& object);

namespace updates {

void createHandle(const Call& call, Object& object);
void stream(const Call& call, Object& object);
void pointerMode(const Call& call, Object& object);
void tensor4d(const Call& call, Object& object);
void tensorNd(const Call& call, Object& object);
void convolution2d(const Call& call, Object& object);
void convolutionNd(const Call& call, Object& object);
void convolutionSetting(const Call& call, Object& object);
void pooling2d(const Call& call, Object& object);
void poolingNd(const Call& call, Object& object);
void activation(const Call& call, Object& object);
void swishBeta(const Call& call, Object& object);
void createLrn(const Call& call, Object& object);
void lrn(const Call& call, Object& object);
void opTensor(const Call& call, Object& object);
void reduction(const Call& call, Object& object);
void tensorTransform(const Call& call, Object& object);
void spatialTransformer(const Call& call, Object& object);
void dropout(const Call& call, Object& object);
void rnn(const Call& call, Object& object);
void rnnV6(const Call& call, Object& object);
void rnnSetting(const Call& call, Object& object);
void rnnClip(const Call& call, Object& object);
void rnnData(const Call& call, Object& object);
void seqData(const Call& call, Object& object);
void attention(const Call& call, Object& object);
void ctcLoss(const Call& call, Object& object);
void createFused(const Call& call, Object& object);

// In graph/building.cpp.
void createBackend(const Call& call, Object& object);
void initializeBackend(const Call& call, Object& object);
void setAttribute(const Call& call, Object& object);
void finalizeBackend(const Call& call, Object& object);

}  // namespace updates
}  // namespace cudnncheck
