// What one address is, and what lies there.
#pragma once

#include "checker/model/owned_call.h"
#include "interpose/facts/driver.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {

/// Locates the device pointers of one call. A framework carves most of them from a few allocations, and one question to
/// the driver settles each of those.
class DeviceLocator {
 public:
  DeviceLocator(const Driver& driver, int32_t currentDevice) : driver_(driver), device_(currentDevice) {}

  /// `bytes` is how many the call needs there, and 0 if it needs none.
  Memory locate(uint64_t address, int64_t bytes, const Call& call);
  /// The same, with the framework's tensors that start there.
  void locateBuffer(Argument& buffer, int64_t bytes, OwnedCall& call);
  /// As `locate`, with no further questions: Place::Unknown if it is no allocation of the driver's, and nothing if the
  /// driver cannot answer.
  std::optional<Memory> findAllocated(uint64_t address, int64_t bytes);
  /// The same, leaving aside the blocks that the program has declared.
  std::optional<Memory> findHandedOut(uint64_t address, int64_t bytes);

 private:
  struct Allocation {
    uint64_t start;
    Memory memory;  // at its start
  };

  std::optional<Memory> askDriver(uint64_t address, int64_t bytes);
  [[nodiscard]] bool isSurelyFreed(const Call& call) const;
  Memory outsideAllocations(uint64_t address, int64_t bytes, const Call& call) const;

  const Driver& driver_;
  int32_t device_;
  size_t count_ = 0;
  union {
    std::array<Allocation, 16> allocations_;  // only the first `count_` are made
  };
};

int64_t locateOffTheStack(Argument& argument, int64_t wanted);

/// Returns how many of the wanted bytes can be read.
inline int64_t locateHostData(Argument& argument, int64_t wanted) {
  if (roomOnStack(argument.bits) < static_cast<uint64_t>(wanted)) return locateOffTheStack(argument, wanted);
  argument.memory.place = Place::Stack;
  return wanted;
}

inline void readScalar(Argument& argument) {
  const int64_t readable = locateHostData(argument, sizeof(double));
  argument.scalar = {peek(argument.bits, readable), static_cast<uint8_t>(readable)};
}

void readArray(Argument& argument, CType element, OwnedCall& call);

/// Of readable memory. A float becomes the bits of a double.
void readElements(uint64_t address, CType type, std::span<int64_t> values);
int64_t readElement(uint64_t address, CType type);

}  // namespace cudnncheck
