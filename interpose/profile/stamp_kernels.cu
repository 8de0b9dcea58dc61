// One thread before a call's kernels and one after them. NVRTC may compile it, so it includes nothing else.
#include "stamp_kernels.h"

using cudnncheck::Stamps;

namespace {

__device__ unsigned long long now() {
  unsigned long long nanoseconds = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

}  // namespace

/// An idle GPU would otherwise count the time that the host takes to launch the call's kernels. The wait has a limit,
/// because a call may itself wait for the stream.
extern "C" __global__ void cudnncheck_start(volatile Stamps* stamps, unsigned long long patience) {
  const unsigned long long deadline = now() + patience;
  unsigned wait = Stamps::None;
  while (wait != Stamps::GaveUp && stamps->hasReturned == 0) wait = now() < deadline ? Stamps::Short : Stamps::GaveUp;
  stamps->wait = wait;
  stamps->start = now();
}

extern "C" __global__ void cudnncheck_empty() {}

extern "C" __global__ void cudnncheck_end(volatile Stamps* stamps) { stamps->end = now(); }
