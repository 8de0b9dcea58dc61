#pragma once

#include <optional>

#include "checker/api/enums.h"
#include "checker/model/dims.h"

namespace cudnncheck {

/// Where the elements of a tensor, a filter or any other buffer lie.
struct Tensor {
  DataType type = DataType::Untyped;
  Format format = Format::Strided;  // as the program named it, if it did
  Dims dims;                        // channels in scalars, also for vector types
  Dims strides;                     // in elements, or in vectors

  static Tensor packed(DataType type, Format format, const Dims& dims);
  /// Row-major, with no claim that its dimensions are N, C, H and W.
  static Tensor dense(DataType type, const Dims& dims);

  [[nodiscard]] size_t rank() const { return dims.size(); }
  /// `dims` in the unit of the strides.
  [[nodiscard]] Dims storedDims() const;
  /// From the first byte to the last, gaps included. Unknown for negative strides and for unknown types.
  [[nodiscard]] std::optional<int64_t> spanBytes() const;
  /// Whether it is fully packed in that order. Dimensions of size 1 fit any order.
  [[nodiscard]] bool isPacked(Format order) const;
  /// The named layout that it has, or that its strides come closest to.
  [[nodiscard]] Format nearestFormat() const;
  [[nodiscard]] bool hasNegativeStride() const;
  /// [1, C, 1, 1], in its rank.
  [[nodiscard]] Dims perChannel() const;
  /// Whether both put every element at the same offset.
  [[nodiscard]] bool sameLayout(const Tensor& other) const;

  bool operator==(const Tensor&) const = default;
};

}  // namespace cudnncheck
