#include "interpose/system/private_heap.h"

#include <sys/mman.h>

#include <array>
#include <bit>
#include <mutex>
#include <new>
#include <utility>

#include "checker/model/locks.h"

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__  // which must see our allocations

cudnncheck::HeapCache::HeapCache() = default;
cudnncheck::HeapCache::~HeapCache() = default;
void cudnncheck::restartHeapInChild() {}

#else

namespace cudnncheck {
namespace {

// A block starts 8 bytes below a multiple of 16, with a word that holds its size. The word just below an over-aligned
// address holds the distance to the block's usual address instead, with its lowest bit set.
constexpr size_t word = sizeof(size_t), grain = 16, largestPooled = size_t{256} << 10, regionBytes = size_t{2} << 20;

/// Up to 512 bytes every multiple of 16, and from there four sizes for each power of two.
constexpr size_t roundedSize(size_t bytes) {
  const size_t step = bytes <= 512 ? grain : std::bit_floor(bytes - 1) / 4;
  return (bytes + step - 1) / step * step;
}

constexpr size_t listOf(size_t rounded) {
  const size_t power = std::bit_floor(rounded);
  return rounded <= 512 ? rounded / grain
                        : 4 * static_cast<size_t>(std::countr_zero(power)) + rounded / (power / 4) - 8;
}

char* mapped(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(memory);
}

size_t& wordAt(char* address) { return *reinterpret_cast<size_t*>(address); }

class Heap {
 public:
  /// Null if its lock has been abandoned.
  char* take(size_t rounded) {
    if (!lock_.acquire()) return nullptr;
    const std::lock_guard lock(lock_, std::adopt_lock);
    if (char*& first = freed_[listOf(rounded)])
      return std::exchange(first, reinterpret_cast<char*>(wordAt(first + word)));
    if (static_cast<size_t>(end_ - next_) < rounded) addRegion(rounded);
    return std::exchange(next_, next_ + rounded);
  }

  bool give(char* block) {
    if (!lock_.acquire()) return false;
    wordAt(block + word) = reinterpret_cast<size_t>(std::exchange(freed_[listOf(wordAt(block))], block));
    lock_.unlock();
    return true;
  }

 private:
  /// The first is small, for the many processes that never call cuDNN. The others are huge pages, if the system has
  /// them: in a framework, a miss of the TLB costs more than most checks.
  void addRegion(size_t wanted) {
    constexpr size_t firstBytes = size_t{16} << 10;
    const bool isSmall = !end_ && wanted < firstBytes;
    char* start = mapped(isSmall ? firstBytes : 2 * regionBytes);
    if (!isSmall) {
      const size_t skipped = -reinterpret_cast<size_t>(start) % regionBytes;
      if (skipped != 0) munmap(start, skipped);
      munmap((start += skipped) + regionBytes, regionBytes - skipped);
      madvise(start, regionBytes, MADV_HUGEPAGE);
    }
    next_ = start + word;
    end_ = start + (isSmall ? firstBytes : regionBytes);
  }

  SpinLock lock_;
  char *next_ = nullptr, *end_ = nullptr;
  std::array<char*, listOf(largestPooled) + 1> freed_{};
};

constinit Heap heap;
constinit Heap spareHeap;  // for the summary of a process that a signal has ended inside the other

constinit thread_local HeapCache* threadsCache = nullptr;

char* takeBlock(size_t rounded) {
  if (char* block = threadsCache ? threadsCache->take(rounded / grain) : nullptr) return block;
  if (char* block = heap.take(rounded)) [[likely]]
    return block;
  if (char* block = spareHeap.take(rounded)) return block;
  throw std::bad_alloc();
}

void giveBlock(char* block) {
  if (threadsCache && threadsCache->give(wordAt(block) / grain, block)) return;
  if (!heap.give(block)) spareHeap.give(block);
}

}  // namespace

HeapCache::HeapCache() { threadsCache = this; }

HeapCache::~HeapCache() {
  threadsCache = nullptr;
  for (size_t list = 0; list < lists; ++list)
    while (char* block = take(list)) giveBlock(block);
}

void restartHeapInChild() {
  threadsCache = nullptr;
  new (&heap) Heap;
  new (&spareHeap) Heap;
}

}  // namespace cudnncheck

// The version script keeps these from the program.

void* operator new(size_t bytes) {
  using namespace cudnncheck;
  if (bytes > SIZE_MAX / 2) throw std::bad_alloc();
  const bool isPooled = bytes + word <= largestPooled;
  const size_t size = isPooled ? roundedSize(bytes + word) : (bytes + 2 * grain) / grain * grain;
  char* block = isPooled ? takeBlock(size) : mapped(size) + word;
  wordAt(block) = size;
  return block + word;
}

void* operator new(size_t bytes, std::align_val_t alignment) {
  using namespace cudnncheck;
  const auto boundary = static_cast<size_t>(alignment);
  char* usual = static_cast<char*>(operator new(bytes + boundary));
  const size_t distance = -reinterpret_cast<size_t>(usual) % boundary;
  if (distance != 0) wordAt(usual + distance - word) = distance | 1;
  return usual + distance;
}

void operator delete(void* address) noexcept {
  using namespace cudnncheck;
  if (!address) return;
  char* block = static_cast<char*>(address) - word;
  if ((wordAt(block) & 1) != 0) block -= wordAt(block) - 1;
  if (wordAt(block) <= largestPooled) return giveBlock(block);
  munmap(block - word, wordAt(block));
}

void operator delete(void* address, size_t /*bytes*/) noexcept { operator delete(address); }
void operator delete(void* address, std::align_val_t /*alignment*/) noexcept { operator delete(address); }
void operator delete(void* address, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(address);
}

#endif
