// Between two steps, a framework pushes all of our data out of the processor's caches.
#pragma once

#include <span>

namespace cudnncheck {

/// Any address will do, even one that is not mapped.
[[gnu::always_inline]] inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");  // or GCC takes a function that only prefetches to do nothing, and drops its calls
}

template <class T>
[[gnu::always_inline]] inline void prefetch(std::span<T> items) {
  constexpr size_t line = 64;
  for (size_t at = 0; at < items.size_bytes(); at += line) prefetch(std::as_bytes(items).data() + at);
}

}  // namespace cudnncheck
