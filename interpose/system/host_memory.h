// Looking at the program's host pointers without ever faulting on one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace cudnncheck {

struct StackBounds {
  uint64_t low = 0, high = 0;
};
extern constinit thread_local StackBounds threadStack;
void askForStackBounds();

/// How many bytes lie between `address` and the end of this thread's stack, if it is in a live frame; else 0.
inline uint64_t roomOnStack(uint64_t address) {
  if (threadStack.high == 0) [[unlikely]]
    askForStackBounds();
  const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));  // elsewhere, in a coroutine
  return frame >= threadStack.low && address >= frame && address < threadStack.high ? threadStack.high - address : 0;
}

inline bool isOnStack(uint64_t address) { return roomOnStack(address) != 0; }

/// How many of the `wanted` bytes at `address` the CPU can read.
int64_t readableBytes(uint64_t address, int64_t wanted);

/// Whether the kernel has any mapping there, readable or not.
bool isMapped(uint64_t address);
/// Its path; empty if there is none. Slow.
std::string fileMappedAt(uint64_t address);
/// Whether the mapping is the GPU driver's. Slow.
bool isDriverMapping(uint64_t address);

/// Reads up to eight readable bytes as a little-endian number.
/// Not memcpy, which AddressSanitizer intercepts: we read past the end of a float on purpose.
[[gnu::no_sanitize("address", "thread")]] inline uint64_t peek(uint64_t address, int64_t bytes) {
  const auto* source = reinterpret_cast<const volatile uint8_t*>(address);
  if (bytes == 4 && address % 4 == 0) return *reinterpret_cast<const volatile uint32_t*>(address);
  if (bytes == 8 && address % 8 == 0) return *reinterpret_cast<const volatile uint64_t*>(address);
  uint64_t value = 0;
  for (int64_t index = 0; index < bytes; ++index) value |= uint64_t{source[index]} << (8 * index);
  return value;
}

inline uint64_t wordAt(uint64_t address) { return peek(address, sizeof(uint64_t)); }

}  // namespace cudnncheck
