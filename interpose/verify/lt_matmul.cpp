#include "interpose/verify/lt_matmul.h"

#include "checker/model/blas.h"
#include "checker/model/hash.h"
#include "checker/model/scalar.h"
#include "interpose/facts/locate.h"

namespace cudnncheck::verify {
namespace {

// cublasLtMatrixLayoutAttribute_t and cublasLtMatmulDescAttributes_t
enum class OfLayout : uint8_t { Type, Order, Rows, Columns, Leading, Batches, BatchStride, PlaneOffset, BatchMode };
enum class OfMatmul : uint8_t {
  ComputeType,
  ScaleType,
  PointerMode,
  TransposesA,
  TransposesB,
  TransposesC,
  FillMode,
  Epilogue,
  Bias,
  BiasStride = 10,
  ScaleOfA = 17,
  ScaleOfB,
  ScaleOfC,
  ScaleOfD,
  BiasType = 26,
};

using Getter = int (*)(uint64_t descriptor, int attribute, void* value, size_t bytes, size_t* written);

struct Getters {
  const void* matmul;  // the function whose library has them
  Getter ofLayout, ofMatmul;
  const Getters* next;
};

const Getters& gettersBeside(const void* matmul) {
  static constinit std::atomic<const Getters*> known{nullptr};
  for (const Getters* getters = known; getters; getters = getters->next)
    if (getters->matmul == matmul) return *getters;
  const std::optional<Module> library = moduleAt(matmul);
  const auto named = [&](const char* name) {
    return library ? reinterpret_cast<Getter>(library->find(name)) : nullptr;
  };
  return *(known = new Getters{matmul, named("cublasLtMatrixLayoutGetAttribute"),
                               named("cublasLtMatmulDescGetAttribute"), known});
}

/// Reads one descriptor, and hashes what it reads. An attribute that this version lacks is 0.
template <class Key>
struct Reader {
  Getter get;
  uint64_t descriptor;
  uint64_t& hash;

  template <class Number>
  [[nodiscard]] Number unhashed(Key attribute) const {
    Number value = 0;
    size_t written = 0;
    return get(descriptor, static_cast<int>(attribute), &value, sizeof value, &written) == 0 ? value : 0;
  }
  template <class Number>
  [[nodiscard]] int64_t read(Key attribute) const {
    const int64_t value = unhashed<Number>(attribute);
    hash = mixed(hash, value);
    return value;
  }
  [[nodiscard]] int64_t narrow(Key attribute) const { return read<int32_t>(attribute); }
  [[nodiscard]] int64_t wide(Key attribute) const { return read<int64_t>(attribute); }
};

/// Clears `isPlain` for tiled orders, complex planes and arrays of pointers.
Tensor matrixIn(const Reader<OfLayout>& layout, bool isTransposed, bool& isPlain) {
  const int64_t order = layout.narrow(OfLayout::Order), leading = layout.wide(OfLayout::Leading);
  isPlain &= order <= 1 && layout.wide(OfLayout::PlaneOffset) == 0 && layout.narrow(OfLayout::BatchMode) == 0;
  std::array dims{layout.wide(OfLayout::Rows), layout.wide(OfLayout::Columns)};
  std::array strides{order == 0 ? 1 : leading, order == 0 ? leading : 1};
  if (isTransposed) std::swap(dims[0], dims[1]), std::swap(strides[0], strides[1]);
  return {fromCudaType(layout.narrow(OfLayout::Type)),
          Format::Strided,
          {layout.narrow(OfLayout::Batches), dims[0], dims[1]},
          {layout.wide(OfLayout::BatchStride), strides[0], strides[1]}};
}

}  // namespace

std::optional<LtCall> readLtMatmul(const Call& call, const Target& target) {
  const Getters& getters = gettersBeside(target.real);
  const Driver* driver = Driver::get();
  if (!driver || !getters.ofLayout || !getters.ofMatmul) return std::nullopt;
  for (const Name given : {arg::computeDesc, arg::Adesc, arg::Bdesc, arg::Cdesc, arg::Ddesc, arg::alpha, arg::beta})
    if (call[given].bits == 0) return std::nullopt;

  LtCall read{OwnedCall(call), {}, call.function->id};
  reference::LtMatmul& matmul = read.matmul;
  const Reader<OfMatmul> settings{getters.ofMatmul, call[arg::computeDesc].bits, read.key};
  matmul.isPlain = settings.narrow(OfMatmul::PointerMode) == 0;
  for (const OfMatmul scale : {OfMatmul::ScaleOfA, OfMatmul::ScaleOfB, OfMatmul::ScaleOfC, OfMatmul::ScaleOfD})
    matmul.isPlain &= settings.unhashed<int64_t>(scale) == 0;
  const auto matrix = [&](Name descriptor, bool isTransposed) {
    return matrixIn({getters.ofLayout, call[descriptor].bits, read.key}, isTransposed, matmul.isPlain);
  };
  matmul.a = matrix(arg::Adesc, settings.narrow(OfMatmul::TransposesA) != 0);
  matmul.b = matrix(arg::Bdesc, settings.narrow(OfMatmul::TransposesB) != 0);
  matmul.c = matrix(arg::Cdesc, settings.narrow(OfMatmul::TransposesC) != 0);
  matmul.d = matrix(arg::Ddesc, false);
  matmul.computeType = settings.narrow(OfMatmul::ComputeType);
  matmul.epilogue = settings.narrow(OfMatmul::Epilogue);
  matmul.scaleType = fromCudaType(settings.narrow(OfMatmul::ScaleType));
  const int64_t biasType = settings.narrow(OfMatmul::BiasType);
  constexpr int64_t unset = 255;  // as is -1
  matmul.biasType = (biasType & unset) == unset ? matmul.d.type : fromCudaType(biasType);
  matmul.biasStride = settings.wide(OfMatmul::BiasStride);

  Call& own = read.call;
  own.operands = read.call.make<Operand>(1);
  own.operands[0].bits = settings.unhashed<uint64_t>(OfMatmul::Bias);
  DeviceLocator locator(*driver, driver->currentDevice());
  const auto locate = [&](Argument& buffer, const Tensor& layout) {
    buffer.bytes = layout.spanBytes().value_or(0);
    if (buffer.bits != 0) buffer.memory = locator.findAllocated(buffer.bits, buffer.bytes).value_or(Memory{});
  };
  locate(own[own.param(arg::A)], matmul.a);
  locate(own[own.param(arg::B)], matmul.b);
  locate(own[own.param(arg::C)], matmul.c);
  locate(own[own.param(arg::D)], matmul.d);
  locate(own.operands[0], Tensor::dense(matmul.biasType, {matmul.d.dims[1]}));
  for (const Name scale : {arg::alpha, arg::beta})
    if (matmul.isPlain) readScalar(own[own.param(scale)]);
  read.key = mixed(mixed(read.key, matmul.isPlain), valueAs(matmul.scaleType, own[arg::beta].scalar) == 0.0);
  return read;
}

}  // namespace cudnncheck::verify
