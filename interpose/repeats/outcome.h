// The hashes by which a repeat is compared with the call that it was learnt from.
#pragma once

#include "interpose/facts/declared_blocks.h"
#include "interpose/frameworks/pytorch_operation.h"
#include "interpose/repeats/call_key.h"

namespace cudnncheck {

/// Of what a call has returned and written. Its key has shown that the answers can be read.
[[gnu::always_inline]] inline uint64_t outcomeOf(const KeyLayout& layout, const Word* arguments, Word result) {
  for (const size_t place : CallKey::placesIn(layout.answers))
    if (arguments[place] != 0)
      result = mixed(result, peek(arguments[place], (layout.narrowAnswers >> place & 1) != 0 ? 4 : 8));
  return result;
}

/// Those of a call's buffers are added up, in any order.
inline uint64_t hashOf(uint64_t address, const Memory& memory, uint64_t hashOfTensors) {
  const uint64_t kind = static_cast<uint64_t>(memory.device) << 24 | static_cast<uint64_t>(memory.place) << 16 |
                        static_cast<uint64_t>(memory.allocator) << 8 | (memory.reachable ? 1U : 0U);
  return mixed(mixed(mixed(mixed(address, kind), memory.offset), memory.room) + hashOfTensors, memory.allocation);
}

/// Takes the place of that hash for a buffer that is a tensor of PyTorch's running operation, and is otherwise 0. While
/// such a tensor and its storage are the same, its block can hold no surprise.
inline uint64_t hashOfKnownTensor(uint64_t address) {
  const uint64_t tensors = hasDeclaredBlocks() ? 0 : hashOfOperationsTensorsAt(address);
  return tensors == 0 ? 0 : mixed(address, tensors);
}

}  // namespace cudnncheck
