// The matrices, vectors and scalars of a cuBLAS call.
#pragma once

#include <optional>

#include "checker/model/settings.h"

namespace cudnncheck {

/// Column-major, as it is stored: before any transposition.
struct Matrix {
  const Param& data;
  const Param& rows;
  const Param& columns;
  const Param& leadingDimension;
};

/// Of a cudaDataType. Untyped for those that are not real or not covered.
DataType fromCudaType(int64_t type);

/// `which` is 'A', 'B' or 'C'.
Matrix matrixOf(const Settings& call, char which);
/// Unknown if the leading dimension is too small, or the type is not a real one.
std::optional<Tensor> matrixLayout(const Settings& call, char which);
std::optional<Tensor> vectorLayout(const Settings& call, bool output);

std::optional<DataType> blasScalarType(const Settings& call);
/// Whether the handle's pointer mode puts alpha and beta on the device. Unknown if the handle is.
std::optional<bool> scalarsAreOnDevice(const Settings& call);
/// False where a size of 0 makes the call return at once.
bool doesAnyWork(const Settings& call);
/// An alpha of 0 leaves the inputs unread.
bool readsInputs(const Settings& call);

}  // namespace cudnncheck
