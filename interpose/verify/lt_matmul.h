// A call of cublasLtMatmul, whose descriptors are read with cuBLASLt's own getters.
#pragma once

#include "checker/model/owned_call.h"
#include "interpose/hooks/binding.h"
#include "reference/reference.h"

namespace cudnncheck::verify {

struct LtCall {
  OwnedCall call;  // with its scalars read, its buffers located, and the bias as its one operand
  reference::LtMatmul matmul;
  uint64_t key = 0;  // of its settings
};

std::optional<LtCall> readLtMatmul(const Call& call, const Target& target);

}  // namespace cudnncheck::verify
