#pragma once

#include <cstdint>

namespace cudnncheck {

struct Call;

enum class Direction : uint8_t { Forward, Backward, Unknown };

/// Whether it computes activations or gradients. A matrix product may do either.
Direction directionOf(const Call& call);

}  // namespace cudnncheck
