// Exact overlap of strided tensors. The problem is NP-hard, so the search has a budget; past it the answer is no.
#pragma once

#include <optional>

#include "checker/model/tensor.h"

namespace cudnncheck {

/// Whether a byte belongs to an element of both.
bool sharesBytes(uint64_t firstAddress, const Tensor& first, uint64_t secondAddress, const Tensor& second);

struct Collision {
  Dims first;
  Dims second;
};

/// Two different indices with one address.
std::optional<Collision> findSelfOverlap(const Tensor& tensor);

}  // namespace cudnncheck
