// The part of cuBLAS that programs use beside cuDNN.
#include "checker/api/rows.h"
#include "checker/model/blas.h"
#include "checker/model/settings.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {
namespace {

template <char which>
std::optional<Tensor> matrix(const Settings& call) {
  return matrixLayout(call, which);
}
template <bool output>
std::optional<Tensor> vector(const Settings& call) {
  return vectorLayout(call, output);
}

Spec blasHandle() { return object("handle", ObjectKind::BlasHandle); }
Spec scale(const Spec& spec) { return spec.usedIf(doesAnyWork).ifNeeded(); }

Function typed(std::string_view name, Specs params) {
  Function function = row(name, Purpose::Compute, params);
  constexpr size_t letter = std::string_view("cublas").size();
  if (name[letter] == 'S') function.elementType = DataType::Float;
  if (name[letter] == 'D') function.elementType = DataType::Double;
  if (name[letter] == 'H') function.elementType = DataType::Half;
  return function;
}

/// The forms differ in which parameters they have.
enum GemmForm : uint8_t { Plain = 0, Batched = 1, GivesTypes = 2, GivesComputeType = 4 };

Function gemm(std::string_view name, int form) {
  // Numbers, not choices: the enums have more members than cudnncheck knows by name.
  const auto type = [](RowName argument) { return integer(argument).ofEnum("cudaDataType"); };
  const auto stride = [](RowName argument) { return integer(argument, CType::Int64); };
  Function function = typed(name, {blasHandle(),
                                   choice("transa", "cublasOperation_t"),
                                   choice("transb", "cublasOperation_t"),
                                   nonNegative("m"),
                                   nonNegative("n"),
                                   nonNegative("k"),
                                   scale(alpha()),
                                   in("A").shaped(matrix<'A'>).usedIf(readsInputs),
                                   type("Atype"),
                                   integer("lda"),
                                   stride("strideA"),
                                   in("B").shaped(matrix<'B'>).usedIf(readsInputs),
                                   type("Btype"),
                                   integer("ldb"),
                                   stride("strideB"),
                                   scale(beta()),
                                   blended("C").shaped(matrix<'C'>).usedIf(doesAnyWork),
                                   type("Ctype"),
                                   integer("ldc"),
                                   stride("strideC"),
                                   nonNegative("batchCount"),
                                   integer("computeType").ofEnum("cublasComputeType_t"),
                                   integer("algo")});
  const auto dropUnless = [&](GemmForm wanted, std::initializer_list<Name> names) {
    std::erase_if(function.params, [&](const Param& param) {
      return (form & wanted) == 0 && std::find(names.begin(), names.end(), param.name) != names.end();
    });
  };
  dropUnless(Batched, {arg::strideA, arg::strideB, arg::strideC, arg::batchCount});
  dropUnless(GivesTypes, {arg::Atype, arg::Btype, arg::Ctype});
  dropUnless(GivesComputeType, {arg::computeType, arg::algo});
  return function;
}

}  // namespace

Rows cublas() {
  const Spec handle = blasHandle(), n = nonNegative("n"), incx = integer("incx"), incy = integer("incy");
  const Spec x = in("x").shaped(vector<false>).usedIf(readsInputs);
  Rows all = {
      row("cublasGetProperty", Purpose::Manage, {integer("type").within(0, 2), result("value")}),
      creates("cublasCreate_v2", handle, {}, updates::createHandle),
      destroys("cublasDestroy_v2", handle),
      amends("cublasSetStream_v2", updates::stream, handle, {Spec("streamId", Role::Stream)}),
      amends("cublasSetPointerMode_v2", updates::pointerMode, handle, {choice("mode", "cublasPointerMode_t")}),
  };
  for (const char* name : {"cublasSgemm_v2", "cublasDgemm_v2", "cublasHgemm"}) all.push_back(gemm(name, Plain));
  all.push_back(gemm("cublasSgemmEx", GivesTypes));
  all.push_back(gemm("cublasGemmEx", GivesTypes | GivesComputeType));
  for (const char* name : {"cublasSgemmStridedBatched", "cublasDgemmStridedBatched", "cublasHgemmStridedBatched"})
    all.push_back(gemm(name, Batched));
  all.push_back(gemm("cublasGemmStridedBatchedEx", Batched | GivesTypes | GivesComputeType));
  for (const char* name : {"cublasSgemv_v2", "cublasDgemv_v2"})
    all.push_back(typed(name, {handle, choice("trans", "cublasOperation_t"), nonNegative("m"), n, scale(alpha()),
                               in("A").shaped(matrix<'A'>).usedIf(readsInputs), integer("lda"), x, incx, scale(beta()),
                               blended("y").shaped(vector<true>).usedIf(doesAnyWork), incy}));
  for (const char* name : {"cublasSaxpy_v2", "cublasDaxpy_v2"})
    all.push_back(typed(name, {handle, n, scale(alpha()), x, incx,
                               inOut("y").shaped(vector<true>).usedIf(readsInputs).inPlace({"x"}), incy}));
  for (const char* name : {"cublasSscal_v2", "cublasDscal_v2"})
    all.push_back(typed(name, {handle, n, scale(alpha()), inOut("x").shaped(vector<false>).usedIf(doesAnyWork), incx}));
  // Only the option verify looks into it.
  all.push_back(
      row(ltMatmulName, Purpose::Manage,
          {opaque("lightHandle"), opaque("computeDesc"), opaque("alpha"), opaque("A"), opaque("Adesc"), opaque("B"),
           opaque("Bdesc"), opaque("beta"), opaque("C"), opaque("Cdesc"), opaque("D"), opaque("Ddesc"), opaque("algo"),
           opaque("workspace"), integer("workspaceSizeInBytes", CType::UInt64), opaque("stream")}));
  return all;
}

}  // namespace cudnncheck::rows
