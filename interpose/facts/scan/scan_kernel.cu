// Sums up buffers, and counts their NaNs and infinities. NVRTC may compile it, so it includes nothing else.
#include "scan_kernel.h"

using cudnncheck::ScanJob;
using cudnncheck::ScanJobs;
using cudnncheck::ScanSums;

namespace {

// Of each row. They are zero between launches, which never overlap.
__device__ ScanSums rowSums[cudnncheck::mostScanJobs];
__device__ unsigned finishedBlocks[cudnncheck::mostScanJobs];

template <bool hasChecksum>
__device__ void addUnit(const ScanJob& job, unsigned unit, unsigned place, ScanSums& sums) {
  const unsigned hash = place * 0x9E3779B1U + 0x7F4A7C15U;
  if (hasChecksum) sums.checksum += static_cast<unsigned long long>(unit + 1) * ((hash ^ hash >> 15) | 1);
  sums.nonFinite += (place & job.lastUnit) == job.lastUnit && (unit & job.exponent) == job.exponent;
}

/// This thread's share: eight units at once where the buffer is aligned for that, and the rest one by one.
template <bool hasChecksum>
__device__ ScanSums sumShare(const ScanJob& job) {
  const unsigned long long first = blockIdx.x * blockDim.x + threadIdx.x, step = job.blocks * blockDim.x;
  const unsigned long long groups = job.data % sizeof(uint4) == 0 ? job.units / 8 : 0;
  ScanSums sums{};
  for (unsigned long long group = first; group < groups; group += step) {
    const uint4 loaded = reinterpret_cast<const uint4*>(job.data)[group];
    const unsigned words[] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
    for (unsigned unit = 0; unit < 8; ++unit)
      addUnit<hasChecksum>(job, words[unit / 2] >> unit % 2 * 16 & 0xFFFF, static_cast<unsigned>(group) * 8 + unit,
                           sums);
  }
  for (unsigned long long place = groups * 8 + first; place < job.units; place += step)
    addUnit<hasChecksum>(job, reinterpret_cast<const unsigned short*>(job.data)[place], static_cast<unsigned>(place),
                         sums);
  return sums;
}

}  // namespace

extern "C" __global__ void scan(const ScanJobs all) {
  const ScanJob job = all.jobs[blockIdx.y];
  if (blockIdx.x >= job.blocks) return;
  __shared__ ScanSums total;
  if (threadIdx.x == 0) total = {};
  __syncthreads();

  ScanSums sums = job.hasChecksum ? sumShare<true>(job) : sumShare<false>(job);
  for (int apart = warpSize / 2; apart != 0; apart /= 2) {
    sums.checksum += __shfl_xor_sync(~0U, sums.checksum, apart);
    sums.nonFinite += __shfl_xor_sync(~0U, sums.nonFinite, apart);
  }
  if (threadIdx.x % warpSize == 0) {
    atomicAdd(&total.checksum, sums.checksum);
    if (sums.nonFinite != 0) atomicAdd(&total.nonFinite, sums.nonFinite);
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  ScanSums& row = rowSums[blockIdx.y];
  if (job.blocks > 1) {
    if (job.hasChecksum) atomicAdd(&row.checksum, total.checksum);
    if (total.nonFinite != 0) atomicAdd(&row.nonFinite, total.nonFinite);
    __threadfence();
    if (atomicInc(&finishedBlocks[blockIdx.y], job.blocks - 1) != job.blocks - 1) return;
    __threadfence();
    total = {atomicExch(&row.checksum, 0ULL), atomicExch(&row.nonFinite, 0ULL)};
  }
  *reinterpret_cast<ScanSums*>(job.sums) = {2 * total.checksum + 1, 2 * total.nonFinite + 1};
}
