// Reading alpha and beta, and recognising bytes that were meant as another type.
#pragma once

#include <optional>
#include <string_view>

#include "checker/model/call.h"

namespace cudnncheck {

/// The value as cuDNN reads it.
std::optional<double> scalarValue(const Call& call, const Param& param);
std::optional<double> valueAs(std::optional<DataType> type, ScalarBytes bytes);

/// What the surroundings of a scalar say about its bytes.
struct ScalarContext {
  uint64_t address = 0;
  uint64_t distanceToNeighbour = 0;  // to the nearest other scalar of the call, if within 8 bytes
  bool neighbourFollows = false;     // another scalar of the call starts 4 bytes on
  bool zeroIsUsual = false;
  bool onStack = false;
  bool prefersBFloat16 = false;
  bool outputWouldBeZero = false;  // every scale of the call reads as 0
  bool siblingIsDouble = false;    // another scale of the call is plainly a double
};

struct MeantAs {
  std::string_view type;
  double value = 0;
};

/// Whether the eight bytes at an address could be a double that a program passes. If not, the four bytes after a float
/// say nothing about it.
inline bool mayBeMeantAsDouble(uint64_t address, uint64_t bits) {
  const uint64_t magnitude = bits << 1 >> 1;
  return address % 8 == 0 && magnitude >= std::bit_cast<uint64_t>(1e-9) && magnitude <= std::bit_cast<uint64_t>(1e9);
}

/// What bytes that cuDNN will read as a float or a double plainly are instead. It raises no floating-point exception.
std::optional<MeantAs> misreadAs(DataType type, ScalarBytes bytes, const ScalarContext& context);

}  // namespace cudnncheck
