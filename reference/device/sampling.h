// Which elements of an output are recomputed.
#pragma once

#include "platform.h"

namespace cudnncheck::reference {

PORTABLE Bits scrambled(Bits seed, Bits more) {
  Bits bits = (seed ^ seed >> 29) * 0x9E3779B97F4A7C15ULL + more;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
  return bits ^ bits >> 31;
}

/// For a layout in which no two elements share a place.
PORTABLE Count indexAtOffset(const Count* dims, const Count* strides, int rank, Count offset, int axis) {
  for (Count above = ~0ULL >> 1;;) {
    int next = -1;
    for (int other = 0; other < rank; ++other)
      if (dims[other] > 1 && strides[other] > 0 && strides[other] < above &&
          (next < 0 || strides[other] > strides[next]))
        next = other;
    if (next < 0) return 0;
    if (next == axis) return offset / strides[next] % dims[next];
    offset %= above = strides[next];
  }
}

/// An end of the axis, its last few places, or a border between tiles.
PORTABLE Count edgeOf(Count length, Bits random) {
  constexpr Count tail = 8, tile = 32;
  const auto rest = static_cast<Count>(random >> 8);
  switch (random % 4) {
    case 0: return 0;
    case 1: return length - 1;
    case 2: return length - 1 - rest % (length < tail ? length : tail);
    default: return (rest / 2 % (length / tile + 1) * tile + length - rest % 2) % length;
  }
}

/// The first group starts where the scan saw a NaN, or else zeros. The next two start at the first and the last
/// element. The others take every place in turn if they are enough, and else edges and random places.
constexpr Count specialGroups = 3, fewestForCorners = 8;

OUTLINED Count coordinateOf(const Run& run, const Check& check, Count groups, Count group, Count pick, int axis) {
  const Count length = check.dims[axis];
  const bool isShared = (check.sharedAxes >> axis & 1) != 0;
  if (isShared) pick = 0;
  const volatile Scanned& scanned = run.outcome->scanned[check.buffer];
  if (pick == 0 && group == 0 && (scanned.firstBad != 0 || (scanned.lastZero != 0 && groups > 1))) {
    const Bits offset = scanned.firstBad != 0 ? ~scanned.firstBad : scanned.lastZero - 1;
    return indexAtOffset(check.dims, check.strides, check.rank, static_cast<Count>(offset), axis);
  }
  if (pick == 0 && group != 0 && group < specialGroups && groups >= fewestForCorners)
    return group == 1 ? 0 : length - 1;
  Count before = 1, places = 1;
  for (int other = 0; other < check.rank; ++other) {
    if (other == axis) before = places;
    if ((check.sharedAxes >> other & 1) != 0) places *= check.dims[other];
  }
  if (isShared && places + specialGroups <= groups) return group / before % length;
  const Bits sample = scrambled(scrambled(run.seed + check.buffer, static_cast<Bits>(group)), static_cast<Bits>(pick));
  const Bits random = scrambled(sample, static_cast<Bits>(axis));
  const bool isAtEdge = sample % 4 == 0 && random >> 63 != 0;
  return isAtEdge ? edgeOf(length, random) : static_cast<Count>(random % static_cast<Bits>(length));
}

}  // namespace cudnncheck::reference
