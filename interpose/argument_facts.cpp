#include "checker/model/blas.h"
#include "checker/model/extent.h"
#include "interpose/driver.h"
#include "interpose/facts.h"
#include "interpose/host_memory.h"

namespace cudnncheck {
namespace {

constexpr int64_t longestHostArray = int64_t{4} << 20;  // bytes; a longer one is passed on unread

/// A large allocation is unmapped when it is freed, so only an address that CUDA would never give out is wild.
Place deadPlace(uint64_t address) {
  const bool whereCudaAllocates = address >= uint64_t{1} << 40 && address < uint64_t{1} << 48;
  return isMapped(address) || whereCudaAllocates ? Place::Freed : Place::Wild;
}

/// A framework carves most of a call's buffers from a few allocations, and one question settles each of those.
std::optional<Memory> locateBesideEarlier(const Call& call, const Argument& argument) {
  for (const Param& param : call.function->deviceData) {
    const Argument& earlier = call[param];
    if (&earlier == &argument) break;
    Memory memory = earlier.memory;
    const auto apart = static_cast<int64_t>(argument.bits - earlier.bits);
    if (memory.room < earlier.bytes || memory.room < 0 || apart < -memory.offset || apart >= memory.room) continue;
    memory.offset += apart;
    memory.room -= apart;
    return memory;
  }
  return std::nullopt;
}

Memory locateDeviceData(const Call& call, const Argument& argument, const Driver& driver) {
  if (const auto beside = locateBesideEarlier(call, argument)) return *beside;
  const auto known = driver.locate(argument.bits, argument.bytes, call.device);
  if (!known || known->place != Place::Unknown) return known.value_or(Memory{});
  if (isOnStack(argument.bits)) return {Place::Stack};
  if (readableBytes(argument.bits, 1) != 0) {
    // Freed managed memory stays readable.
    const bool worthAsking = argument.used && argument.bytes != 0 && !call.deviceReadsHostMemory;
    return {worthAsking && isDriverMapping(argument.bits) ? Place::Freed : Place::Host};
  }
  const Place place = deadPlace(argument.bits);
  const Handle* handle = call.get<Handle>("handle");
  // Memory that is allocated inside a capture does not exist until the graph runs.
  if (place == Place::Freed && (!handle || driver.mayBeCapturing(handle->stream))) return {};
  return {place};
}

/// Returns how many of the wanted bytes can be read.
int64_t locateHostData(Argument& argument, int64_t wanted) {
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

void readScalar(Argument& argument) {
  const int64_t readable = locateHostData(argument, sizeof(double));
  argument.scalar = {peek(argument.bits, readable), static_cast<uint8_t>(readable)};
}

/// The pointer mode says on which side they should be, and there the question is cheapest.
void readBlasScalar(const Call& call, Argument& argument, const Driver* driver) {
  const auto onDevice = scalarsAreOnDevice(call);
  if (onDevice == false) readScalar(argument);
  if (onDevice == true && driver) argument.memory = locateDeviceData(call, argument, *driver);
}

void readArray(const Param& param, Argument& argument) {
  const int64_t wanted = argument.bytes > longestHostArray ? 0 : std::max<int64_t>(argument.bytes, 0);
  const int64_t readable = locateHostData(argument, std::max<int64_t>(wanted, 1));
  if (readable != 0 && readable < wanted) argument.memory.room = readable;
  if (readable < wanted) return;
  const int64_t size = sizeOf(param.element);
  argument.values.resize(static_cast<size_t>(wanted / size));
  uint64_t address = argument.bits;
  for (int64_t& value : argument.values) {
    const uint64_t bits = peek(address, size);
    value = param.listsSteps() ? static_cast<int64_t>(bits) : static_cast<int32_t>(bits);
    address += static_cast<uint64_t>(size);
  }
}

}  // namespace

void gatherArgumentFacts(Call& call) {
  const Driver* driver = call.function->handle ? Driver::get() : nullptr;
  if (driver && (call.function->launchesWork() || !call.function->deviceData.empty())) {
    call.device = driver->currentDevice();
    call.deviceReadsHostMemory = driver->readsHostMemory(call.device);
  }
  for (const Param& param : call.params()) {
    Argument& argument = call[param];
    if (argument.bits == 0) continue;
    switch (param.role) {
      case Role::DeviceData:
        if (driver) argument.memory = locateDeviceData(call, argument, *driver);
        break;
      case Role::Stream:
        if (driver) argument.memory.device = driver->deviceOf(argument.bits);
        break;
      case Role::Object:
        if (!argument.object) locateHostData(argument, 1);
        break;
      case Role::Scale:
      case Role::HostValue:
        call.function->api == Api::Cublas ? readBlasScalar(call, argument, driver) : readScalar(argument);
        break;
      case Role::HostArray: readArray(param, argument); break;
      case Role::HostResult:
      case Role::NewObject: locateHostData(argument, 1); break;
      default: break;
    }
  }
  // The length of one array may follow from the contents of another.
  for (const Param& param : call.params()) {
    Argument& argument = call[param];
    if (param.role != Role::HostArray || argument.bytes >= 0) continue;
    argument.bytes = bytesOf(call, param);
    if (argument.bits != 0) readArray(param, argument);
  }
  if (const Dropout* dropout = call.dropout && driver ? call.dropout->get<Dropout>() : nullptr)
    call.arguments[1].memory = locateDeviceData(call, {.bits = dropout->states, .bytes = dropout->stateBytes}, *driver);
}

}  // namespace cudnncheck
