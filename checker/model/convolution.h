// The arithmetic of a sliding window.
#pragma once

#include <optional>

#include "checker/model/object.h"

namespace cudnncheck {

/// One spatial dimension of a convolution or a pooling.
struct Window {
  int64_t input = 0, size = 0, padding = 0, stride = 1, dilation = 1;

  [[nodiscard]] int64_t dilatedSize() const { return plus(times(size - 1, dilation), 1); }
  [[nodiscard]] int64_t paddedInput() const { return plus(input, times(2, padding)); }
  /// 0 if the window does not fit.
  [[nodiscard]] int64_t output() const {
    return stride < 1 || dilatedSize() < 1 || paddedInput() < dilatedSize()
               ? 0
               : 1 + (paddedInput() - dilatedSize()) / stride;
  }
};

/// `axis` counts all of x's dimensions, so the first spatial one is 2.
inline Window convolutionWindow(const Tensor& x, const Tensor& w, const Convolution& convolution, size_t axis) {
  return {x.dims[axis], w.dims[axis], convolution.padding[axis - 2], convolution.strides[axis - 2],
          convolution.dilation[axis - 2]};
}

/// The output's dimensions, if the ranks agree and the filter fits.
inline std::optional<Dims> convolutionOutput(const Tensor& x, const Tensor& w, const Convolution& convolution) {
  if (x.rank() != w.rank() || x.rank() != convolution.padding.size() + 2) return std::nullopt;
  Dims output{x.dims[0], w.dims[0]};
  for (size_t axis = 2; axis < x.rank(); ++axis) {
    output.append(convolutionWindow(x, w, convolution, axis).output());
    if (output[axis] == 0) return std::nullopt;
  }
  return output;
}

/// What an algorithm keeps in its workspace: complex numbers, vectors of transformed tiles, or columns of the input.
inline int64_t workspaceElementBytes(std::string_view algorithm, DataType data) {
  if (algorithm.ends_with("ALGO_FFT") || algorithm.ends_with("ALGO_FFT_TILING")) return 8;
  if (algorithm.ends_with("ALGO_WINOGRAD_NONFUSED")) return 16;
  return algorithm.ends_with("ALGO_GEMM") && data == DataType::Half ? 2 : 1;  // float was not seen to fault
}

/// Whether that algorithm of a convolution adds in an order that varies.
inline bool addsAtomically(Pass pass, int64_t algorithm) {
  return (pass == Pass::Backward && algorithm == 0) ||
         (pass == Pass::BackwardWeights && (algorithm == 0 || algorithm == 3));
}

/// The type in which products of such data are usually added up.
inline DataType precisionFor(DataType data) { return isInteger(data) ? DataType::Int32 : widened(data); }

inline bool mayComputeIn(DataType data, DataType compute) {
  return compute == precisionFor(data) || (data == DataType::Half && compute == data);
}

}  // namespace cudnncheck
