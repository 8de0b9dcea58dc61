#include "checker/model/blas.h"

namespace cudnncheck {

DataType fromCudaType(int64_t type) {
  constexpr int64_t cudaInt32 = 10, cudaBFloat16 = 14;
  if (type >= 0 && type <= 3) return static_cast<DataType>(type);  // float, double, half and int8 have cuDNN's numbers
  if (type == cudaInt32) return DataType::Int32;
  return type == cudaBFloat16 ? DataType::BFloat16 : DataType::Untyped;
}

namespace {

template <class T>
T ofMatrix(char which, const T& a, const T& b, const T& c) {
  if (which == 'A') return a;
  return which == 'B' ? b : c;
}

}  // namespace

Matrix matrixOf(const Settings& call, char which) {
  const Param& data = call.param(ofMatrix<Name>(which, arg::A, arg::B, arg::C));
  const Param& leading = call.param(ofMatrix<Name>(which, arg::lda, arg::ldb, arg::ldc));
  if (which == 'C' || !call.has(arg::k)) return {data, call.param(arg::m), call.param(arg::n), leading};
  const Param& rows = call.param(which == 'A' ? arg::m : arg::k);
  const Param& columns = call.param(which == 'A' ? arg::k : arg::n);
  const bool transposed = call.integer(which == 'A' ? arg::transa : arg::transb) != 0;
  return transposed ? Matrix{data, columns, rows, leading} : Matrix{data, rows, columns, leading};
}

std::optional<Tensor> matrixLayout(const Settings& call, char which) {
  const Matrix matrix = matrixOf(call, which);
  const int64_t rows = call[matrix.rows].integer(), leading = call[matrix.leadingDimension].integer();
  const Name typeArgument = ofMatrix<Name>(which, arg::Atype, arg::Btype, arg::Ctype);
  const DataType type = call.has(typeArgument) ? fromCudaType(call.integer(typeArgument)) : call.function->elementType;
  if (type == DataType::Untyped || leading < rows) return std::nullopt;
  const int64_t columns = call[matrix.columns].integer();
  if (!call.has(arg::batchCount)) return Tensor{type, Format::Strided, {columns, rows}, {leading, 1}};
  const int64_t stride = call.integer(ofMatrix<Name>(which, arg::strideA, arg::strideB, arg::strideC));
  return Tensor{type, Format::Strided, {call.integer(arg::batchCount), columns, rows}, {stride, leading, 1}};
}

std::optional<Tensor> vectorLayout(const Settings& call, bool output) {
  const bool spansRows = call.has(arg::trans) && output == (call.integer(arg::trans) == 0);
  const int64_t step = call.integer(output ? arg::incy : arg::incx);
  return Tensor{
      call.function->elementType, Format::Strided, {call.integer(spansRows ? arg::m : arg::n)}, {std::abs(step)}};
}

std::optional<DataType> blasScalarType(const Settings& call) {
  if (!call.has(arg::computeType)) return call.function->elementType;
  if (fromCudaType(call.integer(arg::Ctype)) == DataType::Untyped) return std::nullopt;
  // The numbers of CUBLAS_COMPUTE_16F, 32F and 64F, and of their variants.
  const int64_t computeType = call.integer(arg::computeType);
  const auto isWithin = [&](int64_t first, int64_t last) { return computeType >= first && computeType <= last; };
  if (isWithin(64, 65)) return DataType::Half;
  if (isWithin(68, 69) || isWithin(74, 75) || computeType == 77) return DataType::Float;
  return isWithin(70, 71) ? std::optional(DataType::Double) : std::nullopt;
}

std::optional<bool> scalarsAreOnDevice(const Settings& call) {
  const auto* handle = call.get<Handle>(arg::handle);
  return handle ? std::optional(handle->scalarsOnDevice) : std::nullopt;
}

bool doesAnyWork(const Settings& call) {
  for (const Name size : {arg::m, arg::n, arg::batchCount})
    if (call.has(size) && call.integer(size) <= 0) return false;
  return call.has(arg::incy) || !call.has(arg::incx) || call.integer(arg::incx) > 0;
}

bool readsInputs(const Settings& call) {
  return doesAnyWork(call) && !call.alphaIsZero() && !(call.has(arg::k) && call.integer(arg::k) == 0);
}

}  // namespace cudnncheck
