// What the timer and its kernels agree on. NVRTC may compile it, so it includes nothing.
#pragma once

namespace cudnncheck {

/// In pinned memory. The times are nanoseconds by the GPU's clock, and 0 until they have been taken.
struct Stamps {
  enum Wait : unsigned { None, Short, GaveUp };

  unsigned long long start, end;
  unsigned hasReturned;  // the host says so of the call
  unsigned wait;         // for that
};

}  // namespace cudnncheck
