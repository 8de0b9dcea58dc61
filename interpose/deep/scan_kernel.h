// The scanner's kernel, as PTX, so that the build needs no nvcc and the driver compiles it for any GPU.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace cudnncheck {

/// One buffer, seen as 16-bit units. Row y of the grid takes job y.
struct ScanJob {
  uint64_t data = 0;
  uint64_t units = 0;
  uint64_t sums = 0;      // a ScanSums for each block of the row
  uint32_t lastUnit = 0;  // of an element, counted from 0
  uint32_t exponent = 0;  // the bits there that are all set in a NaN or an infinity
};
using ScanJobs = std::array<ScanJob, 32>;
static_assert(sizeof(ScanJobs) == 1024);

struct ScanSums {
  uint64_t checksum;  // of (unit + 1) * a hash of its place
  uint64_t nonFinite;
};

/// Its entry `scan` takes the ScanJobs.
std::string scanKernel();

}  // namespace cudnncheck
