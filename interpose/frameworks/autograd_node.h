#pragma once

#include "interpose/frameworks/hook_frame.h"

namespace cudnncheck {

/// A node of PyTorch's autograd whose backward pass is being run.
struct AutogradNode {
  /// It is the first field, behind either a count of references or the two pointers of `enable_shared_from_this`.
  /// Another layout would give nonsense, so the number only ever counts together with the address of a tensor.
  [[nodiscard]] uint64_t sequenceNumber() const {
    constexpr int64_t bytes = 32;
    if (readableBytes(address, bytes) != bytes) return 0;
    const bool hasPointers = wordAt(address + 8) == address;
    return wordAt(address + (hasPointers ? 24 : 16));
  }

  uint64_t address = 0;
  HookFrame hook;
};

inline constinit thread_local AutogradNode runningNode;

}  // namespace cudnncheck
