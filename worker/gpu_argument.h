#pragma once

#include <cuda.h>
#include <fmt/format.h>

namespace cudnncheck {

/// How a worker is told its GPU.
inline std::string gpuArgument(const CUuuid& uuid) {
  return fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<uint8_t, sizeof uuid>>(uuid), ""));
}

}  // namespace cudnncheck
