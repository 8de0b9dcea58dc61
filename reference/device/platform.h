// All that differs between a GPU and a CPU, where teams have one thread and run one after another.
#pragma once

#include "program.h"

#ifdef __CUDACC__
#define PORTABLE __device__ inline
#define OUTLINED __device__ __noinline__ inline
#else
#include <cmath>
#include <cstring>
#define PORTABLE inline
#define OUTLINED inline
#endif

namespace cudnncheck::reference {

struct Team {
  Count thread, size, number, count;
};

template <class To, class From>
PORTABLE To bitsAs(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

#ifdef __CUDACC__
PORTABLE void meet() { __syncthreads(); }
/// The threads meet here too.
PORTABLE bool holdsForAny(bool holds) { return __syncthreads_or(holds) != 0; }
PORTABLE void showToOtherTeams() { __threadfence(); }
PORTABLE void showToHost() { __threadfence_system(); }
template <class Number>
PORTABLE Number addTo(Number& sum, Number more) {
  return atomicAdd(&sum, more);
}
PORTABLE void raiseTo(Bits& top, Bits given) {
  if (given > *static_cast<volatile Bits*>(&top)) atomicMax(&top, given);
}
/// For a whole team at once. Its threads would otherwise take turns at the one word.
PORTABLE void raiseTogetherTo(Bits& top, Bits given) {
  for (int distance = warpSize / 2; distance != 0; distance /= 2)
    given = max(given, __shfl_xor_sync(~0U, given, distance));
  if (threadIdx.x % warpSize == 0) raiseTo(top, given);
}
/// For a whole team at once. Adjoining threads with one target combine their cells, and true says which has the result.
template <class Combine>
PORTABLE bool gather(const Cell* target, Cell& own, const Combine& combine) {
  const Bits key = reinterpret_cast<Bits>(target);
  const int lane = threadIdx.x % warpSize;
  for (int distance = 1; distance != warpSize; distance *= 2) {
    const auto further = [&](double value) { return __shfl_down_sync(~0U, value, distance); };
    const Cell other{further(own.value), further(own.error), further(own.magnitudes), further(own.squares)};
    if (__shfl_down_sync(~0U, key, distance) == key && lane + distance < warpSize) own = combine(own, other);
  }
  return __shfl_up_sync(~0U, key, 1) != key || lane == 0;
}
/// Without waiting to see whether it is needed.
PORTABLE void raiseBlindlyTo(Bits& top, Bits given) { atomicMax(&top, given); }
PORTABLE void raiseBitsTo(double& top, Bits given) { raiseTo(*static_cast<Bits*>(static_cast<void*>(&top)), given); }
PORTABLE bool take(Bits& flag) { return atomicExch(&flag, 1ULL) == 0; }
#else
using std::erf, std::exp, std::fabs, std::floor, std::fmax, std::log, std::pow, std::sqrt, std::tanh;
inline void meet() {}
inline bool holdsForAny(bool holds) { return holds; }
inline void showToOtherTeams() {}
inline void showToHost() {}
template <class Number>
Number addTo(Number& sum, Number more) {
  const Number earlier = sum;
  sum += more;
  return earlier;
}
inline void raiseTo(Bits& top, Bits given) { top = given > top ? given : top; }
inline void raiseTogetherTo(Bits& top, Bits given) { raiseTo(top, given); }
template <class Combine>
bool gather(const Cell* /*target*/, Cell& /*own*/, const Combine& /*combine*/) {
  return true;
}
inline void raiseBlindlyTo(Bits& top, Bits given) { raiseTo(top, given); }
inline void raiseBitsTo(double& top, Bits given) { top = given > bitsAs<Bits>(top) ? bitsAs<double>(given) : top; }
inline bool take(Bits& flag) { return flag++ == 0; }
#endif

/// A null source gives zeros. All teams of the launch share the work.
PORTABLE void copyWords(const Team& team, void* target, const void* source, Count bytes) {
  for (Count at = (team.number * team.size + team.thread) * 8; at < bytes; at += team.count * team.size * 8) {
    const Bits word = source ? static_cast<const volatile Bits*>(source)[at / 8] : 0;
    static_cast<volatile Bits*>(target)[at / 8] = word;
  }
  meet();
}

}  // namespace cudnncheck::reference
