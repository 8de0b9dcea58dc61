// Fingerprints of settings, for caches that are consulted on every call.
#pragma once

#include <bit>

#include "checker/model/tensor.h"

namespace cudnncheck {

template <class Value>
uint64_t mixed(uint64_t hash, Value value) {
  return std::rotl(hash ^ static_cast<uint64_t>(value), 23) * 0x9E3779B97F4A7C15U + 1;
}

inline uint64_t mixed(uint64_t hash, const Dims& values) {
  for (const int64_t value : values) hash = mixed(hash, value);
  return hash;
}

inline uint64_t mixed(uint64_t hash, const Tensor& tensor) {
  return mixed(mixed(mixed(hash, tensor.dims), tensor.strides), tensor.type);
}

/// The upper bits are the well mixed ones.
inline size_t slotOf(uint64_t hash, size_t slots) { return (hash >> 40) % slots; }

}  // namespace cudnncheck
