// What the scanner and its kernel agree on. NVRTC may compile it, so it includes nothing.
#pragma once

namespace cudnncheck {

constexpr unsigned scanThreads = 512;

/// The bits that are all set in a NaN or an infinity, in the even and the odd 32-bit words of a buffer. Each half of a
/// word has none, or a run of them that ends just below its sign.
struct Exponents {
  unsigned even, odd;
};

/// One buffer, seen as 16-bit units.
struct ScanJob {
  unsigned long long data;
  unsigned long long units;
  unsigned long long sums;  // where its ScanSums is delivered
  Exponents exponents;
  unsigned blocks;  // that it takes of the grid, after those of the jobs before it
  bool hasChecksum;
};

constexpr unsigned mostScanJobs = 32;

struct ScanJobs {
  ScanJob jobs[mostScanJobs];
  bool isLate;  // so that it may run beside one that the host waits for
};

/// Each number is delivered doubled, plus one. So the host sees it arrive sooner than the driver would tell.
struct alignas(16) ScanSums {
  unsigned long long checksum;  // of (unit + 1) * a hash of its place
  unsigned long long nonFinite;
};

}  // namespace cudnncheck
