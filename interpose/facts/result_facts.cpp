#include <array>

#include "calling/size_query.h"
#include "checker/model/extent.h"
#include "interpose/facts/driver.h"
#include "interpose/facts/facts.h"
#include "interpose/facts/locate.h"
#include "interpose/hooks/last_error.h"
#include "interpose/system/host_memory.h"
#include "interpose/system/known_mappings.h"

namespace cudnncheck {
namespace {

using Ints = std::array<int32_t, Dims::capacity>;

/// The three cudnnConvolution...AlgoPerf_t structures are laid out alike.
[[gnu::noinline]] Values readAlgorithms(uint64_t address, size_t count, OwnedCall& call) {
  std::vector<int64_t> values;
  for (; count-- > 0; address += sizeOf(CType::AlgorithmResult))
    values.insert(values.end(), {readElement(address, CType::Int32), readElement(address + 4, CType::Int32),
                                 readElement(address + 16, CType::UInt64), readElement(address + 28, CType::Int32)});
  return call.copy(values);
}

void readResult(OwnedCall& call, const Param& param) {
  Argument& argument = call[param];
  const int64_t size = sizeOf(param.element);
  int64_t count = argument.bytes == size ? 1 : argument.bytes / size;
  if (param.returnedCount) {
    const Values returned = call[param.returnedCount].values;
    count = returned.empty() ? 0 : std::clamp<int64_t>(returned.front(), 0, count);
  }
  // Its first page was tested before the call.
  if (argument.bits % smallestPage + static_cast<uint64_t>(count * size) > smallestPage)
    count = readableBytes(argument.bits, count * size) / size;
  if (param.element == CType::AlgorithmResult)
    return void(argument.values = readAlgorithms(argument.bits, static_cast<size_t>(count), call));
  const std::span values = call.make<int64_t>(static_cast<size_t>(count));
  readElements(argument.bits, param.element, values);
  argument.values = values;
}

/// In the order that `fillValue` expects.
std::vector<int64_t> readBack(Binding& library, ObjectKind kind, uint64_t descriptor) {
  int32_t type = 0;
  int32_t rank = 0;
  std::array<Ints, 3> lists{};
  std::array<int32_t, 3> settings{};
  auto& [first, second, third] = lists;
  const auto flatten = [&](size_t listCount, size_t settingCount) {
    std::vector<int64_t> values{type, rank};
    const auto length = std::clamp<ptrdiff_t>(rank, 0, Dims::capacity);
    for (const Ints& list : std::span(lists).first(listCount))
      values.insert(values.end(), list.begin(), list.begin() + length);
    values.insert(values.end(), settings.begin(), settings.begin() + settingCount);
    return values;
  };
  if (kind == ObjectKind::Tensor &&
      library.call("cudnnGetTensorNdDescriptor", descriptor, Dims::capacity, &type, &rank, &first, &second) == 0)
    return flatten(2, 0);
  if (kind == ObjectKind::Filter &&
      library.call("cudnnGetFilterNdDescriptor", descriptor, Dims::capacity, &type, &settings, &rank, &first) == 0)
    return flatten(1, 1);
  if (kind == ObjectKind::Convolution &&
      library.call("cudnnGetConvolutionNdDescriptor", descriptor, Dims::capacity - 2, &rank, &first, &second, &third,
                   &settings, &type) == 0 &&
      library.call("cudnnGetConvolutionGroupCount", descriptor, &settings[1]) == 0 &&
      library.call("cudnnGetConvolutionMathType", descriptor, &settings[2]) == 0)
    return flatten(3, 3);
  return {};
}

[[gnu::cold]] void readFilled(OwnedCall& call, Argument& descriptor, Binding& library) {
  holdLastError(library);
  descriptor.values = call.copy(readBack(library, descriptor.object->kind(), descriptor.bits));
  discardLastError(library);
}

[[gnu::cold]] void gatherFailure(OwnedCall& call, Binding& library) {
  if (!call.skipped) call.reason = call.copy(holdLastError(library));
  const bool mayUseContext = !call.isRefused() && (call.function->handle || call.function->createsHandle);
  if (const Driver* driver = mayUseContext ? Driver::get() : nullptr)
    call.earlierFault = faultName(driver->contextStatus());
}

}  // namespace

void gatherResults(CheckedCall& checked, Binding& library) {
  OwnedCall& call = checked.call;
  const Function& function = *call.function;
  if (call.failed()) return gatherFailure(call, library);
  for (const Param& param : function.results)
    if (param.element != CType::Void && call[param].memory.isPlainHost()) readResult(call, param);
  for (const Param& param : function.changed) {
    if (param.use != ObjectUse::Fill || !call[param].object || checked.progress.drewError) continue;
    call[param].values = checked.progress.verdict->filledInto(param);
    if (call[param].values.empty()) readFilled(call, call[param], library);
  }
  if (const Driver* driver = function.createsHandle ? Driver::get() : nullptr) call.device = driver->currentDevice();
  if (function.step == Step::Get || function.step == Step::Finalize) gatherGraphResults(call, library);
}

void gatherNeededSizes(OwnedCall& call, Binding& library) {
  // The refused call may never have looked at a descriptor that would crash the query.
  for (const Param& param : call.function->objects)
    if (call[param].bits != 0 && !call[param].object) return;
  std::array<Word, maxParams> words{};
  for (const Param& param : call.params()) words[param.index] = call[param].bits;
  for (const Param& size : call.params())
    if (const auto needed = size.query ? askSize(library, *call.function, words.data(), size) : std::nullopt)
      call[size].values = call.copy({*needed});
  discardLastError(library);
}

}  // namespace cudnncheck
