// Sums up buffers, and counts their NaNs and infinities. NVRTC may compile it, so it includes nothing else.
//
// The host waits for many launches, and most buffers are small. So what counts is how few steps follow one another.
#include "scan_kernel.h"

using cudnncheck::ScanJob;
using cudnncheck::ScanJobs;
using cudnncheck::ScanSums;
using cudnncheck::scanThreads;

namespace {

// Of each job of a launch that is waited for, and of a late one. They are zero between launches.
__device__ ScanSums jobSums[2][cudnncheck::mostScanJobs];

/// A half whose exponent is full carries into its sign. Only those two bits may be set in the result.
__device__ unsigned nonFiniteHalves(unsigned word, unsigned exponents) {
  return ((word & exponents) + (exponents & ~(exponents << 1))) & 0x80008000U;
}

__device__ unsigned long long checksumOf(unsigned unit, unsigned long long place) {
  const unsigned hash = static_cast<unsigned>(place) * 0x9E3779B1U + 0x7F4A7C15U;
  return static_cast<unsigned long long>(unit + 1) * ((hash ^ hash >> 15) | 1);
}

/// This thread's share: eight units at once where the buffer is aligned for that, and the rest one by one.
template <bool hasChecksum>
__device__ ScanSums sumShare(const ScanJob& job, unsigned block) {
  constexpr unsigned loadsAtOnce = hasChecksum ? 1 : 4;
  const unsigned first = block * scanThreads + threadIdx.x, step = job.blocks * scanThreads;
  const unsigned long long groups = job.data % sizeof(uint4) == 0 ? job.units / 8 : 0;
  const auto [even, odd] = job.exponents;
  ScanSums sums{};
  for (unsigned long long group = first; group < groups; group += loadsAtOnce * step) {
    uint4 loaded[loadsAtOnce] = {};
#pragma unroll
    for (unsigned load = 0; load < loadsAtOnce; ++load)
      if (group + load * step < groups) loaded[load] = reinterpret_cast<const uint4*>(job.data)[group + load * step];
#pragma unroll
    for (const uint4& words : loaded)
      sums.nonFinite += __popc(nonFiniteHalves(words.x, even) | nonFiniteHalves(words.y, odd) >> 1 |
                               nonFiniteHalves(words.z, even) >> 2 | nonFiniteHalves(words.w, odd) >> 3);
    const unsigned words[] = {loaded[0].x, loaded[0].y, loaded[0].z, loaded[0].w};
#pragma unroll
    for (unsigned unit = 0; unit < 8; ++unit)
      if (hasChecksum) sums.checksum += checksumOf(words[unit / 2] >> unit % 2 * 16 & 0xFFFF, group * 8 + unit);
  }
  for (unsigned long long place = groups * 8 + first; place < job.units; place += step) {
    const unsigned unit = reinterpret_cast<const unsigned short*>(job.data)[place];
    sums.nonFinite += __popc(nonFiniteHalves(unit << place % 2 * 16, place / 2 % 2 == 0 ? even : odd));
    if (hasChecksum) sums.checksum += checksumOf(unit, place);
  }
  return sums;
}

__device__ ScanSums sumOverWarp(ScanSums sums) {
  for (int apart = 16; apart != 0; apart /= 2) {
    sums.checksum += __shfl_xor_sync(~0U, sums.checksum, apart);
    sums.nonFinite += __shfl_xor_sync(~0U, sums.nonFinite, apart);
  }
  return sums;
}

/// The first thread gets it.
__device__ ScanSums sumOverBlock(ScanSums sums) {
  constexpr unsigned warps = scanThreads / 32;
  __shared__ ScanSums ofWarps[warps];
  if (__syncthreads_or((sums.checksum | sums.nonFinite) != 0) == 0) return {};
  sums = sumOverWarp(sums);
  if (threadIdx.x % 32 == 0) ofWarps[threadIdx.x / 32] = sums;
  __syncthreads();
  return sumOverWarp(threadIdx.x < warps ? ofWarps[threadIdx.x] : ScanSums{});
}

/// Returns true for the last block to arrive, and makes its `sums` those of the job. Usually there is nothing to add
/// up, and one atomic addition is enough: the blocks are counted in the top bits of `nonFinite`, and reach zero there.
__device__ bool sumOverJob(const ScanJob& job, unsigned block, ScanSums& shared, ScanSums& sums) {
  constexpr unsigned countBits = 48;
  if (job.hasChecksum) {
    atomicAdd(&shared.checksum, sums.checksum);
    __threadfence();
  }
  const unsigned long long added = ((block == 0 ? 1ULL - job.blocks : 1ULL) << countBits) + sums.nonFinite;
  const unsigned long long reached = atomicAdd(&shared.nonFinite, added) + added;
  if (reached >> countBits != 0) return false;
  if (job.hasChecksum || reached != 0) {
    __threadfence();
    sums = {atomicExch(&shared.checksum, 0ULL), atomicExch(&shared.nonFinite, 0ULL)};
  }
  return true;
}

}  // namespace

extern "C" __global__ void scan(const ScanJobs all) {
  unsigned index = 0, block = blockIdx.x;
  for (; block >= all.jobs[index].blocks; ++index) block -= all.jobs[index].blocks;
  const ScanJob job = all.jobs[index];
  ScanSums sums = sumOverBlock(job.hasChecksum ? sumShare<true>(job, block) : sumShare<false>(job, block));
  if (threadIdx.x != 0 || (job.blocks > 1 && !sumOverJob(job, block, jobSums[all.isLate][index], sums))) return;
  *reinterpret_cast<ScanSums*>(job.sums) = {2 * sums.checksum + 1, 2 * sums.nonFinite + 1};
}
