#include "interpose/verify/second_run.h"

#include <numeric>

#include "checker/deep/uses.h"
#include "checker/model/graph/execution.h"
#include "checker/model/scalar.h"
#include "interpose/device/device_calls.h"
#include "interpose/facts/driver.h"
#include "interpose/verify/backend_descriptor.h"

namespace cudnncheck::verify {
namespace {

/// Copies of the buffers that a call writes. They are freed in the stream's order, since cuMemFree waits for every
/// stream.
class ScratchCopies {
 public:
  explicit ScratchCopies(CUstream stream) : stream_(stream) {}
  ScratchCopies(const ScratchCopies&) = delete;
  ScratchCopies& operator=(const ScratchCopies&) = delete;
  ~ScratchCopies() {
    for (const auto& [argument, copy] : copies_) DeviceCalls::get().freeInOrder(copy, stream_);
    DeviceCalls::get().synchronize(stream_);
  }

  /// Returns false if there is no memory for it.
  bool add(const BufferUse& use) {
    const DeviceCalls& calls = DeviceCalls::get();
    const auto bytes = static_cast<size_t>(use.bytes());
    CUdeviceptr copy = 0;
    if (use.bytes() < 0 || use.bytes() > Driver::get()->freeBytes() / 2 ||
        calls.allocateInOrder(&copy, bytes, stream_) != CUDA_SUCCESS)
      return false;
    copies_[use.argument] = copy;
    return calls.copy(copy, use.address(), bytes, stream_) == CUDA_SUCCESS;
  }

  [[nodiscard]] uint64_t addressOf(const Argument& argument) const {
    return copies_.contains(&argument) ? copies_.at(&argument) : argument.bits;
  }

 private:
  CUstream stream_;
  std::map<const Argument*, uint64_t> copies_;
};

bool executeAgain(const Call& call, Binding& library, const ScratchCopies& copies) {
  std::vector<uint64_t> uids, pointers;
  for (const Operand& operand : call.operands) {
    uids.push_back(static_cast<uint64_t>(operand.uid));
    pointers.push_back(copies.addressOf(operand));
  }
  const size_t tensors = pointers.size() - 1;  // the last is the workspace
  BackendDescriptor pack(library, BackendKind::Pack);
  return pack.set(Attribute::PackUids, AttributeType::Int64, std::span(uids).first(tensors)) &&
         pack.set(Attribute::PackPointers, AttributeType::Pointer, std::span(pointers).first(tensors)) &&
         pack.set(Attribute::PackWorkspace, AttributeType::Pointer, std::span(pointers).last(1)) && pack.finalize() &&
         library.call("cudnnBackendExecute", call.arguments[0].bits, call.arguments[1].bits, pack.address()) == 0;
}

bool callAgain(const Call& call, Binding& library, const ScratchCopies& copies) {
  std::array<Word, maxParams> words{};
  for (const Param& param : call.params()) words[param.index] = copies.addressOf(call[param]);
  holdLastError(library);
  const bool hasRun = static_cast<int32_t>(library.call(*call.function, words.data())) == 0;
  discardLastError(library);
  return hasRun;
}

}  // namespace

std::optional<double> runAgain(const Call& call, Binding& library, const Job& job, size_t output,
                               std::span<const int64_t> index) {
  const reference::Reference& reference = job.bound->configuration->reference;
  const reference::BufferRole& role = reference.buffers[output];
  if (call.function->isLtMatmul() || reference.hasDropout || reference.isPadded) return std::nullopt;
  // The first run has changed such an input, but a running mean matters only to itself.
  for (size_t input = 0; input < reference.buffers.size(); ++input) {
    const size_t place = reference.buffers[input].place;
    const bool isOwnOutput = std::ranges::count(reference.buffers, place, &reference::BufferRole::place) > 1;
    if ((job.bound->overwritten >> input & 1) != 0 && (place == role.place || !isOwnOutput)) return std::nullopt;
  }
  const BesideCaptures besideCaptures;
  auto* stream = fromWord<CUstream>(job.bound->stream);
  ScratchCopies copies(stream);
  for (const BufferUse& use : usesOf(call))
    if ((use.isWritten || use.isScratch) && !copies.add(use)) return std::nullopt;

  const DeviceCalls& calls = DeviceCalls::get();
  const Argument& buffer = reference::argumentAt(call, role.place);
  if (copies.addressOf(buffer) == buffer.bits) return std::nullopt;
  const int64_t size = elementBytes(role.layout.type);
  const uint64_t element = copies.addressOf(buffer) +
                           static_cast<uint64_t>(size * std::inner_product(index.begin(), index.end(),
                                                                           role.layout.strides.begin(), int64_t{0}));
  ScalarBytes value{0, static_cast<uint8_t>(size)};
  if (!(call.function->step == Step::Run ? executeAgain : callAgain)(call, library, copies) ||
      calls.copyToHost(&value.bits, element, static_cast<size_t>(size), stream) != CUDA_SUCCESS ||
      calls.synchronize(stream) != CUDA_SUCCESS)
    return std::nullopt;
  return valueAs(role.layout.type, value);
}

}  // namespace cudnncheck::verify
