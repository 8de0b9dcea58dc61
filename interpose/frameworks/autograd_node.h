// The node of PyTorch's autograd whose backward pass this thread is running.
#pragma once

#include <array>

#include "interpose/facts/host_memory.h"

namespace cudnncheck {

/// One of these is the node's sequence number. Its place depends on how the version counts references to a node, so a
/// number only ever counts together with the address of a tensor.
using NodeNumbers = std::array<uint64_t, 2>;

inline NodeNumbers numbersOfNode(uint64_t node) { return {wordAt(node + 16), wordAt(node + 24)}; }

/// Zeros outside a backward pass.
inline constinit thread_local NodeNumbers runningNode{};

}  // namespace cudnncheck
