// The products of cuBLAS and cuBLASLt.
#include "checker/model/blas.h"

#include "checker/model/scalar.h"
#include "reference/calls/formulas.h"

namespace cudnncheck::reference {
namespace {

/// A handle's math mode is not followed, so float may always be TF32. The numbers are those of cublasComputeType_t.
Arithmetic arithmeticFor(DataType factors, DataType result, DataType scale, int64_t computeType) {
  constexpr int64_t floatByHalf = 74, floatByBFloat16 = 75;
  Arithmetic arithmetic{.sums = precisionOf(scale), .result = precisionOf(result), .roundsPartialSums = true};
  if (factors == DataType::Float)
    arithmetic.factors = computeType == floatByHalf       ? Precision::Half
                         : computeType == floatByBFloat16 ? Precision::BFloat16
                                                          : Precision::Tf32;
  if (isInteger(factors) || arithmetic.sums == Precision::Exact)
    throw Unsupported("its data is of a type that is not covered");
  return arithmetic;
}

Field transposed(const Field& matrix) {
  const size_t last = matrix.dims.size() - 1;
  Dims dims = matrix.dims;
  dims.set(last, matrix.dims[last - 1]);
  dims.set(last - 1, matrix.dims[last]);
  return {dims, [=](Indices index) { return std::swap(index[last], index[last - 1]), matrix.at(index); },
          matrix.buffer};
}

/// So that an index is that of a row-major tensor, as in the rest of the model.
BufferRole columnsFirst(size_t place, std::string name, Tensor layout) {
  layout.dims = {layout.dims[0], layout.dims[2], layout.dims[1]};
  layout.strides = {layout.strides[0], layout.strides[2], layout.strides[1]};
  return {place, name, name, layout};
}

}  // namespace

bool addBlasFormulas(Formulas& out) {
  const Call& call = out.call;
  if (!call.has(arg::transa)) return false;
  if (scalarsAreOnDevice(call) != false) throw Unsupported("a scalar of it cannot be read");
  if (!readsInputs(call)) throw Unsupported("its alpha is 0, or a matrix is empty");
  const Arithmetic arithmetic = arithmeticFor(out.roleOf(arg::A).layout.type, out.roleOf(arg::C).layout.type,
                                              blasScalarType(call).value_or(DataType::Untyped),
                                              call.has(arg::computeType) ? call.integer(arg::computeType) : -1);
  out.terms.precision = arithmetic.sums;
  // The layouts have the columns first, so this is the transposed product.
  const auto factor = [&](Name matrix, Name transposes) {
    return call.integer(transposes) == 0 ? out.input(matrix) : transposed(out.input(matrix));
  };
  out.expect(arg::C, matmul(factor(arg::B, arg::transb), factor(arg::A, arg::transa), out.dims(arg::C), arithmetic),
             arg::alpha);
  return true;
}

void addLtFormulas(Formulas& out, const LtMatmul& given) {
  constexpr int64_t none = 1, relu = 2, bias = 4, gelu = 32, keepsInput = 128;
  const Call& call = out.call;
  if (!given.isPlain || (given.epilogue & ~(none | relu | bias | gelu | keepsInput)) != 0)
    throw Unsupported("a setting of its matmul is not covered");
  const auto role = [&](Name name, const Tensor& layout) {
    return columnsFirst(call.param(name).index, std::string(name.text()), layout);
  };
  const auto scaled = [&](const Field& field, Name scale) {
    return mapped(field, [&out, &given, scale](Term value) {
      return out.scalar(out.call.param(scale).index, given.scaleType) * value;
    });
  };
  const Arithmetic arithmetic = arithmeticFor(given.a.type, given.d.type, given.scaleType, given.computeType);
  out.terms.precision = arithmetic.sums;
  const BufferRole d = role(arg::D, given.d);
  Field result =
      scaled(matmul(out.input(role(arg::B, given.b)), out.input(role(arg::A, given.a)), d.layout.dims, arithmetic),
             arg::alpha);
  if (valueAs(given.scaleType, call[arg::beta].scalar) != 0.0)
    result = addedTo(result, scaled(out.input(role(arg::C, given.c)), arg::beta), arithmetic.result);
  if ((given.epilogue & bias) != 0) {
    const Tensor layout{
        given.biasType, Format::Strided, {given.d.dims[0], 1, given.d.dims[1]}, {given.biasStride, 0, 1}};
    result = addedTo(mapped(result, [&](Term sum) { return roundTo(arithmetic.result, sum); }),
                     out.input({call.arguments.size(), "bias", "the bias", layout}), arithmetic.result);
  }
  if ((given.epilogue & relu) != 0)
    result = mapped(result, [](Term sum) { return activation({ActivationMode::Relu}, sum); });
  out.expect(d, (given.epilogue & gelu) != 0 ? mapped(result, geluByTanh) : result);
}

}  // namespace cudnncheck::reference
