// What the scanner and its kernel agree on. NVRTC may compile it, so it includes nothing.
#pragma once

namespace cudnncheck {

/// One buffer, seen as 16-bit units. Row y of the grid takes job y.
struct ScanJob {
  unsigned long long data;
  unsigned long long units;
  unsigned long long sums;  // where its ScanSums is delivered
  unsigned blocks;          // of the row that take part
  unsigned lastUnit;        // of an element, counted from 0
  unsigned exponent;        // the bits there that are all set in a NaN or an infinity
  bool hasChecksum;
};

constexpr unsigned mostScanJobs = 32;

struct ScanJobs {
  ScanJob jobs[mostScanJobs];
};

/// Each number is delivered doubled, plus one. So the host sees it arrive sooner than the driver would tell.
struct alignas(16) ScanSums {
  unsigned long long checksum;  // of (unit + 1) * a hash of its place
  unsigned long long nonFinite;
};

}  // namespace cudnncheck
