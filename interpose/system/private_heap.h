// All of this library's allocations come from memory of its own. In the program's heap, our many small and lasting
// blocks would keep its freed ones from joining, and scatter its data over more pages than it would use alone.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace cudnncheck {

/// While it lives, the thread that made it keeps a few small blocks to itself, which spares it the heap's lock.
class HeapCache {
 public:
  HeapCache();
  HeapCache(const HeapCache&) = delete;
  HeapCache& operator=(const HeapCache&) = delete;
  ~HeapCache();

  /// Null if it has none in that list.
  char* take(size_t list) {
    char* block = nullptr;
    use(list, [&](List& own) { block = own.count == 0 ? nullptr : own.blocks[--own.count]; });
    return block;
  }

  /// False if it has no room.
  bool give(size_t list, char* block) {
    bool fits = false;
    use(list, [&](List& own) {
      fits = own.count < own.blocks.size();
      if (fits) own.blocks[own.count++] = block;
    });
    return fits;
  }

 private:
  static constexpr size_t lists = 33;

  struct List {
    size_t count = 0;
    std::array<char*, 15> blocks{};
  };

  /// A signal handler that interrupts this goes to the heap itself.
  template <class Change>
  void use(size_t list, const Change& change) {
    if (list >= lists || isInUse_.load(std::memory_order_relaxed)) return;
    isInUse_.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    change(lists_[list]);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    isInUse_.store(false, std::memory_order_relaxed);
  }

  std::atomic<bool> isInUse_{false};
  std::array<List, lists> lists_{};
};

/// In the child of a fork, where another thread may have been allocating.
void restartHeapInChild();

}  // namespace cudnncheck
