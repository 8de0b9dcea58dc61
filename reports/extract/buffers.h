// The buffers of an extracted program. They overlap, end and are aligned as the original ones were, but no pool is
// rebuilt around them.
#pragma once

#include "reports/extract/slice.h"

namespace cudnncheck::extract {

struct Buffer {
  Place place = Place::Unknown;
  uint64_t allocation = 0;
  uint64_t begin = 0, end = 0;  // in the original program
  std::string wantedName;
};

class Buffers {
 public:
  explicit Buffers(std::span<const SlicedRef> steps);

  /// It makes one for a pointer of which nothing is known.
  const Buffer& at(const Argument& pointer, std::string_view wantedName);

 private:
  void add(const Argument& pointer, std::string_view wantedName);

  std::vector<std::unique_ptr<Buffer>> buffers_;
};

/// A pointer of a variant pack as the run saw it, if the slice has one.
const Operand* operandAt(std::span<const SlicedRef> steps, uint64_t address);

}  // namespace cudnncheck::extract
