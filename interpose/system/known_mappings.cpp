#include "interpose/system/known_mappings.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <optional>
#include <span>

#include "interpose/system/host_memory.h"

// Where brk has put the end of the main heap. sbrk(0) says the same, from a page of code that nothing else keeps warm.
extern "C" void* currentBreak asm("__curbrk");

namespace cudnncheck {
namespace {

/// glibc gives a thread an arena at the start of an aligned 64 MiB, and adds further such heaps as the arena grows.
/// Each begins with the arena's address, that of the heap before it, the bytes in use, and the bytes that were made
/// readable. Only the last heap is ever unmapped, and never the first. The arena's top chunk lies at the end of the
/// last.
constexpr uint64_t heapBytes = uint64_t{64} << 20;
enum HeapWord : uint8_t { Arena, Earlier, UsedBytes, ReadableBytes };

uint64_t heapOf(uint64_t address) { return address / heapBytes * heapBytes; }
uint64_t wordOf(uint64_t heap, HeapWord word) { return wordAt(heap + word * sizeof(uint64_t)); }

bool looksLikeHeap(uint64_t heap) {
  // Other memory may be managed by CUDA, and must not be touched.
  if (!isReadable(heap) || isDriverMapping(heap)) return false;
  const uint64_t used = wordOf(heap, UsedBytes), readable = wordOf(heap, ReadableBytes);
  return used != 0 && used <= readable && readable <= heapBytes && (used | readable) % smallestPage == 0;
}

bool holdsItsArena(uint64_t heap) {
  constexpr uint64_t longestHeader = 64;
  return wordOf(heap, Arena) - heap - 1 < longestHeader && wordOf(heap, Earlier) == 0;
}

/// Where an arena keeps the address of its top chunk, which differs between versions of glibc. 0 until it is known.
constinit std::atomic<uint64_t> offsetOfTop{0};

void lookForTopChunk(uint64_t heap) {
  constexpr uint64_t furthest = 128, chunkHeader = 16, flagBits = 7;
  for (uint64_t offset = sizeof(uint64_t); offsetOfTop == 0 && offset < furthest; offset += sizeof(uint64_t)) {
    const uint64_t chunk = wordAt(wordOf(heap, Arena) + offset), end = heap + wordOf(heap, UsedBytes);
    if (chunk > heap && chunk < end && chunk % chunkHeader == 0 &&
        chunk + (wordAt(chunk + sizeof(uint64_t)) & ~flagBits) == end)
      offsetOfTop = offset;
  }
}

struct KnownHeap {
  uint64_t start = 0;
  uint64_t topPointer = 0;  // 0 for an arena's first heap
  uint64_t lastHeap = 0;    // while the top chunk lies there, this heap is mapped

  [[nodiscard]] bool holds(uint64_t address) const {
    if (heapOf(address) != start || start == 0) return false;
    const uint64_t top = topPointer == 0 ? 0 : wordAt(topPointer);
    return heapOf(top) == lastHeap && address < (lastHeap == start ? top : start + wordOf(start, UsedBytes));
  }
};

/// For the heap of an address that is in use.
std::optional<KnownHeap> recognise(uint64_t heap) {
  if (!looksLikeHeap(heap)) return std::nullopt;
  const uint64_t arena = wordOf(heap, Arena), first = heapOf(arena);
  if ((first != heap && !looksLikeHeap(first)) || !holdsItsArena(first) || wordOf(first, Arena) != arena)
    return std::nullopt;
  lookForTopChunk(heap);
  if (first == heap) return KnownHeap{heap};
  const uint64_t topPointer = arena + offsetOfTop, last = heapOf(wordAt(topPointer));
  return topPointer != arena && last != first ? std::optional(KnownHeap{heap, topPointer, last}) : std::nullopt;
}

struct KnownHeaps {
  static constexpr int mostTried = 24;

  std::array<KnownHeap, 6> heaps;
  uint64_t lastRefused = 0;
  int tried = 0;
};
constinit thread_local KnownHeaps known;

constinit uint64_t mainHeapStart = UINT64_MAX;

[[gnu::constructor]] void noteMainHeap() { mainHeapStart = reinterpret_cast<uint64_t>(sbrk(0)); }

[[gnu::noinline]] bool isInExecutable(uint64_t address) {
  const std::span headers(reinterpret_cast<const ElfW(Phdr)*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  if (headers.empty() || headers.front().p_type != PT_PHDR) return false;
  const uint64_t base = reinterpret_cast<uint64_t>(headers.data()) - headers.front().p_vaddr;
  for (const ElfW(Phdr) & header : headers)
    if (header.p_type == PT_LOAD && (header.p_flags & PF_R) != 0 && address - base - header.p_vaddr < header.p_memsz)
      return true;
  return false;
}

}  // namespace

// The kernel copies the signal set in before it rejects the request, so the error tells whether it could. Unlike
// process_vm_readv, this system call is allowed in every sandbox.
bool isReadable(uint64_t address) {
  constexpr int noSuchRequest = -1;
  constexpr uint64_t signalSetBytes = 8;
  if (address < smallestPage) return false;
  syscall(SYS_rt_sigprocmask, noSuchRequest, address / signalSetBytes * signalSetBytes, nullptr, signalSetBytes);
  return errno != EFAULT;
}

[[gnu::hot, gnu::no_sanitize("thread")]] bool isInKnownMapping(uint64_t address) {
  if (address >= mainHeapStart && address < reinterpret_cast<uint64_t>(currentBreak)) return true;
  for (const KnownHeap& heap : known.heaps)
    if (heap.holds(address)) return true;
  return address < mainHeapStart && isInExecutable(address);  // the heap follows the executable
}

[[gnu::cold, gnu::noinline]] void learnMappingOf(uint64_t address) {
  const uint64_t heap = heapOf(address);
  if (address < reinterpret_cast<uint64_t>(currentBreak)) return;
  if (known.tried == KnownHeaps::mostTried || known.lastRefused == heap) return;
  auto* place =
      std::ranges::find_if(known.heaps, [&](const KnownHeap& any) { return any.start == heap || any.start == 0; });
  if (place == known.heaps.end()) return;
  ++known.tried;
  if (const std::optional<KnownHeap> found = recognise(heap); found && found->holds(address))
    *place = *found;
  else
    known.lastRefused = heap;
}

}  // namespace cudnncheck
