#include "interpose/facts/locate.h"

#include "checker/model/extent.h"
#include "interpose/facts/declared_blocks.h"
#include "interpose/frameworks/pytorch_blocks.h"
#include "interpose/frameworks/pytorch_tensors.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {
namespace {

constexpr int64_t longestHostArray = int64_t{4} << 20;  // bytes; a longer one is passed on unread

/// A large allocation is unmapped when it is freed, so only an address that CUDA would never give out is wild.
Place deadPlace(uint64_t address) {
  const bool whereCudaAllocates = address >= uint64_t{1} << 40 && address < uint64_t{1} << 48;
  return isMapped(address) || whereCudaAllocates ? Place::Freed : Place::Wild;
}

}  // namespace

[[gnu::cold]] Memory DeviceLocator::outsideAllocations(uint64_t address, int64_t bytes, const Call& call) const {
  if (isOnStack(address)) return {Place::Stack};
  // Freed managed memory stays readable.
  if (readableBytes(address, 1) != 0)
    return {bytes != 0 && !call.deviceReadsHostMemory && isDriverMapping(address) ? Place::Freed : Place::Host};
  const Place place = deadPlace(address);
  const std::optional<uint64_t> stream = call.stream();
  // Memory that is allocated inside a capture does not exist until the graph runs.
  if (place == Place::Freed && (!stream || driver_.mayBeCapturing(*stream))) return {};
  return {place};
}

Memory DeviceLocator::locate(uint64_t address, int64_t bytes, const Call& call) {
  const auto known = findAllocated(address, bytes);
  if (known && known->isDead() && known->isPyTorchs() && !isSurelyFreed(call)) [[unlikely]]
    return askDriver(address, bytes).value_or(Memory{});
  return known && known->place == Place::Unknown ? outsideAllocations(address, bytes, call) : known.value_or(Memory{});
}

void DeviceLocator::locateBuffer(Argument& buffer, int64_t bytes, OwnedCall& call) {
  buffer.memory = locate(buffer.bits, bytes, call);
  buffer.tensors = tensorsAt(buffer.bits, buffer.memory, call);
}

/// CUDA graphs share memory that the allocator takes for free, in a capture and as the outputs of a replay.
[[gnu::cold]] bool DeviceLocator::isSurelyFreed(const Call& call) const {
  const std::optional<uint64_t> stream = call.stream();
  return isSurelyFreedFor(callerAt(call.site)) && stream && !driver_.mayBeCapturing(*stream);
}

[[gnu::hot]] std::optional<Memory> DeviceLocator::findAllocated(uint64_t address, int64_t bytes) {
  auto known = findHandedOut(address, bytes);
  if (known && hasDeclaredBlocks()) known = withinDeclaredBlock(address, *known);
  return known;
}

[[gnu::hot]] std::optional<Memory> DeviceLocator::findHandedOut(uint64_t address, int64_t bytes) {
  std::optional<Memory> known(std::in_place);
  if (hasPyTorchBlocks() && findBlockStartingAt(address, *known) && known->device == device_) return known;
  if ((known = askDriver(address, bytes))) known = withinPyTorchBlock(address, *known);
  return known;
}

[[gnu::noinline]] std::optional<Memory> DeviceLocator::askDriver(uint64_t address, int64_t bytes) {
  for (const auto& [start, whole] : std::span(allocations_.data(), count_)) {
    if (address - start >= static_cast<uint64_t>(whole.room)) continue;
    Memory memory = whole;
    memory.offset = static_cast<int64_t>(address - start);
    memory.room -= memory.offset;
    return memory;
  }
  const auto known = driver_.locate(address, bytes, device_);
  if (!known || known->place == Place::Unknown) return known;
  // Memory that is mapped by hand has a known room only where that is too little.
  if (known->room >= std::max<int64_t>(bytes, 0) && count_ < allocations_.size()) {
    Allocation& added =
        *new (&allocations_[count_++]) Allocation{address - static_cast<uint64_t>(known->offset), *known};
    added.memory.room += std::exchange(added.memory.offset, 0);
  }
  return known;
}

int64_t locateOffTheStack(Argument& argument, int64_t wanted) {
  const int64_t readable = readableBytes(argument.bits, wanted);
  if (readable != 0) {
    argument.memory.place = isOnStack(argument.bits) ? Place::Stack : Place::Host;
    return readable;
  }
  const Driver* driver = Driver::get();
  if (driver) argument.memory = driver->locate(argument.bits, 0, -1).value_or(Memory{});
  if (argument.memory.place != Place::Device) argument.memory = {Place::Wild};
  return 0;
}

int64_t readElement(uint64_t address, CType type) {
  const uint64_t bits = peek(address, sizeOf(type));
  if (type == CType::Int32) return static_cast<int32_t>(bits);
  if (type == CType::Float) return std::bit_cast<int64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(bits))});
  return static_cast<int64_t>(bits);
}

void readElements(uint64_t address, CType type, std::span<int64_t> values) {
  if (type == CType::Int32 && address % 4 == 0)
    for (int64_t& value : values) value = static_cast<int32_t>(peek(std::exchange(address, address + 4), 4));
  else
    for (int64_t& value : values)
      value = readElement(std::exchange(address, address + static_cast<uint64_t>(sizeOf(type))), type);
}

void readArray(Argument& argument, CType element, OwnedCall& call) {
  const int64_t wanted = argument.bytes > longestHostArray ? 0 : std::max<int64_t>(argument.bytes, 0);
  const int64_t readable = locateHostData(argument, std::max<int64_t>(wanted, 1));
  if (readable != 0 && readable < wanted) argument.memory.room = readable;
  if (readable < wanted) return;
  const std::span values =
      call.make<int64_t>(static_cast<size_t>(wanted) >> std::countr_zero(static_cast<uint64_t>(sizeOf(element))));
  readElements(argument.bits, element, values);
  argument.values = values;
}

}  // namespace cudnncheck
