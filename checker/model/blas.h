// The matrices, vectors and scalars of a cuBLAS call.
#pragma once

#include <optional>

#include "checker/model/call.h"

namespace cudnncheck {

/// Column-major, as it is stored: before any transposition.
struct Matrix {
  const Param& data;
  const Param& rows;
  const Param& columns;
  const Param& leadingDimension;
};

/// `which` is 'A', 'B' or 'C'.
Matrix matrixOf(const Call& call, char which);
/// Unknown if the leading dimension is too small, or the type is not a real one.
std::optional<Tensor> matrixLayout(const Call& call, char which);
std::optional<Tensor> vectorLayout(const Call& call, bool output);

std::optional<DataType> blasScalarType(const Call& call);
/// Whether the handle's pointer mode puts alpha and beta on the device. Unknown if the handle is.
std::optional<bool> scalarsAreOnDevice(const Call& call);
/// False where a size of 0 makes the call return at once.
bool doesAnyWork(const Call& call);
/// An alpha of 0 leaves the inputs unread.
bool readsInputs(const Call& call);

}  // namespace cudnncheck
