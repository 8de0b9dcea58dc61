#include "interpose/facts/known_mappings.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <span>

#include "interpose/facts/host_memory.h"

// Where brk has put the end of the main heap. sbrk(0) says the same, from a page of code that nothing else keeps warm.
extern "C" void* currentBreak asm("__curbrk");

namespace cudnncheck {
namespace {

/// glibc gives a thread an arena at the start of an aligned 64 MiB, and never unmaps that first heap. It begins with
/// the arena's address, that of an earlier heap, the bytes in use, and the bytes that were made readable.
constexpr uint64_t heapBytes = uint64_t{64} << 20;
enum HeapWord : uint8_t { Arena, Earlier, UsedBytes, ReadableBytes };

uint64_t wordOf(uint64_t heap, HeapWord word) { return wordAt(heap + word * sizeof(uint64_t)); }

bool isFirstHeapOfArena(uint64_t heap) {
  constexpr uint64_t longestHeader = 64;
  // Other memory may be managed by CUDA, and must not be touched.
  if (!isReadable(heap) || isDriverMapping(heap)) return false;
  const uint64_t used = wordOf(heap, UsedBytes), readable = wordOf(heap, ReadableBytes);
  return wordOf(heap, Arena) - heap - 1 < longestHeader && wordOf(heap, Earlier) == 0 && used != 0 &&
         used <= readable && readable <= heapBytes && (used | readable) % smallestPage == 0;
}

constexpr int mostTried = 8;

struct Known {
  uint64_t arenaHeap = 0;
  uint64_t lastTried = 0;
  int tried = 0;
};
constinit thread_local Known known;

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
  if (known.arenaHeap != 0 && address - known.arenaHeap < wordOf(known.arenaHeap, UsedBytes)) return true;
  return address < mainHeapStart && isInExecutable(address);  // the heap follows the executable
}

void learnMappingOf(uint64_t address) {
  const uint64_t heap = address / heapBytes * heapBytes;
  if (address < reinterpret_cast<uint64_t>(currentBreak)) return;
  if (known.arenaHeap != 0 || known.tried == mostTried || known.lastTried == heap) return;
  known = {0, heap, known.tried + 1};
  if (isFirstHeapOfArena(heap)) known.arenaHeap = heap;
}

}  // namespace cudnncheck
