// Looks at every element of a buffer.
#pragma once

#include "estimate.h"

namespace cudnncheck::reference {

PORTABLE Count elementsOf(const Buffer& buffer) {
  return buffer.rowLength * buffer.rowCounts[0] * buffer.rowCounts[1] * buffer.rowCounts[2];
}

PORTABLE Count chunksOf(const Buffer& buffer) { return (elementsOf(buffer) + chunkElements - 1) / chunkElements; }

PORTABLE Count offsetOf(const Buffer& buffer, Count position) {
  if (position < buffer.rowLength) return position;
  Count offset = position % buffer.rowLength, row = position / buffer.rowLength;
  for (int axis = 0; axis < 3 && row != 0; row /= buffer.rowCounts[axis++])
    offset += row % buffer.rowCounts[axis] * buffer.rowStrides[axis];
  return offset;
}

PORTABLE void scanElement(const Buffer& buffer, Count offset, Scanned& found) {
  const double value = elementAt(buffer, offset);
  if (value == 0) found.lastZero = static_cast<Bits>(offset) + 1;
  if (isFinite(value) && bitsAs<Bits>(fabs(value)) > found.largest) found.largest = bitsAs<Bits>(fabs(value));
  if (value == -infinity()) ++found.negativeInfinite;
  if (isFinite(value) && (value >= 0 || !buffer.isVariance)) return;
  ++found.bad;
  if (~static_cast<Bits>(offset) > found.firstBad) found.firstBad = ~static_cast<Bits>(offset);
}

struct alignas(16) Vector {
  unsigned words[4];
};

/// The elements in one, or 0 if the buffer must be read one by one.
PORTABLE Count vectorWidthOf(const Buffer& buffer) {
  const Count width = buffer.element == Element::Float ? 4 : buffer.element == Element::Double ? 0 : 8;
  const Count rows = buffer.rowCounts[0] == 1
                         ? 0
                         : buffer.rowLength | buffer.rowStrides[0] | buffer.rowStrides[1] | buffer.rowStrides[2];
  return buffer.address % sizeof(Vector) == 0 && (rows & (width - 1)) == 0 && !buffer.isVariance ? width : 0;
}

/// Magnitudes are ordered as their bits are, and so a vector is first judged by the largest.
PORTABLE void scanChunk(const Buffer& buffer, Count chunk, const Team& team, Scanned& found) {
  const Count begin = chunk * chunkElements, total = elementsOf(buffer), width = vectorWidthOf(buffer);
  const Count end = begin + chunkElements < total ? begin + chunkElements : total;
  const Count endOfVectors = width == 0 ? begin : end & ~(width - 1);
  const unsigned infinite = buffer.element == Element::Half ? 0x7C000000 : 0x7F800000;
  const unsigned ofUpper = width == 4 ? 0x7FFFFFFF : 0x7FFF0000, ofLower = width == 4 ? 0 : 0x7FFF0000;
  constexpr int together = 4;  // loads in flight
  unsigned top = 0;
  for (Count first = begin + team.thread * width; first < endOfVectors; first += together * team.size * width) {
    Vector vectors[together];
    Count offsets[together];
    for (int turn = 0; turn < together; ++turn) {
      const Count position = first + turn * team.size * width;
      offsets[turn] = position < endOfVectors ? offsetOf(buffer, position) : -1;
      const auto* address =
          reinterpret_cast<const Vector*>(buffer.address + static_cast<Bits>(offsets[turn] * (width == 4 ? 4 : 2)));
      vectors[turn] = offsets[turn] >= 0 ? *address : Vector{};
    }
    for (int turn = 0; turn < together; ++turn) {
      unsigned most = 0;
      for (const unsigned word : vectors[turn].words) {
        most = (word & ofUpper) > most ? word & ofUpper : most;
        most = (word << 16 & ofLower) > most ? word << 16 & ofLower : most;
      }
      if (most == 0 && offsets[turn] >= 0) found.lastZero = static_cast<Bits>(offsets[turn]) + 1;
      if (most < infinite) top = most > top ? most : top;
      for (Count lane = 0; most >= infinite && lane < width; ++lane) scanElement(buffer, offsets[turn] + lane, found);
    }
  }
  const auto largest = bitsAs<Bits>(buffer.element == Element::Half ? fromHalf(top >> 16) : double{bitsAs<float>(top)});
  found.largest = largest > found.largest ? largest : found.largest;
  for (Count position = endOfVectors + team.thread; position < end; position += team.size)
    scanElement(buffer, offsetOf(buffer, position), found);
}

template <void raise(Bits&, Bits)>
PORTABLE void merge(Scanned& all, const Scanned& part) {
  if (part.bad != 0)
    addTo(all.bad, part.bad), addTo(all.negativeInfinite, part.negativeInfinite), raiseTo(all.firstBad, part.firstBad);
  raise(all.lastZero, part.lastZero);
  raise(all.largest, part.largest);
}

/// What this thread finds if all teams come, each for every so many chunks.
PORTABLE Scanned scanShare(const Buffer& buffer, const Team& team) {
  Scanned own{};
  for (Count chunk = team.number; chunk < chunksOf(buffer); chunk += team.count) scanChunk(buffer, chunk, team, own);
  return own;
}

/// The same if only some come. They take chunks until none is left. `shared` is the team's.
PORTABLE Scanned scanWhatIsLeft(const Buffer& buffer, const Team& team, Scanned& shared, Scanned& all) {
  for (Scanned own{};;) {
    meet();
    if (team.thread == 0) shared.nextChunk = addTo(all.nextChunk, Bits{1});
    meet();
    if (static_cast<Count>(shared.nextChunk) >= chunksOf(buffer)) return own;
    scanChunk(buffer, static_cast<Count>(shared.nextChunk), team, own);
  }
}

/// For a whole team at once.
PORTABLE void record(const Scanned& own, const Team& team, Scanned& shared, Scanned& all) {
  meet();
  if (team.thread == 0) shared = {};
  meet();
  merge<raiseTogetherTo>(shared, own);
  meet();
  if (team.thread == 0) merge<raiseBlindlyTo>(all, shared);
}

}  // namespace cudnncheck::reference
