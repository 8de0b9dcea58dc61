#include "interpose/facts/declared_blocks.h"

#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>

#include "checker/model/locks.h"
#include "interpose/facts/locate.h"
#include "interpose/system/uncancellable.h"

namespace cudnncheck {
namespace {

class DeclaredBlocks {
 public:
  void allocate(uint64_t start, uint64_t bytes, uint64_t pool) {
    const std::lock_guard lock(mutex_);
    const uint64_t end = start + std::min(bytes, UINT64_MAX - start);
    auto first = blocks_.lower_bound(start);
    if (first != blocks_.begin() && std::prev(first)->second.end > start) --first;
    blocks_.erase(first, blocks_.lower_bound(end));
    if (blocks_.size() >= sweepAt_) {
      std::erase_if(blocks_, [](const auto& entry) { return entry.second.isFreed; });
      sweepAt_ = blocks_.size() + mostFreedBlocks;
    }
    blocks_.emplace(start, Block{end, pool, ++lastId_});
  }

  void free(uint64_t start) {
    const std::lock_guard lock(mutex_);
    if (const auto block = blocks_.find(start); block != blocks_.end()) block->second.isFreed = true;
  }

  Memory narrow(uint64_t address, Memory memory) {
    const std::lock_guard lock(mutex_);
    const auto after = blocks_.upper_bound(address);
    if (after == blocks_.begin()) return memory;
    const auto& [start, block] = *std::prev(after);
    // A pool may go back to the driver with no word on its blocks, and the addresses be used again.
    if (address >= block.end || block.pool != memory.allocation) return memory;
    if (block.isFreed) return {Place::Freed};
    const auto room = static_cast<int64_t>(std::min<uint64_t>(block.end - address, hugeSize));
    if (memory.room >= 0 && memory.room < room) return memory;
    memory.offset = static_cast<int64_t>(address - start);
    memory.room = room;
    memory.allocation = block.id;
    memory.allocator = Allocator::DeclaredPool;
    return memory;
  }

 private:
  static constexpr size_t mostFreedBlocks = 65536;

  struct Block {
    uint64_t end;
    uint64_t pool;  // the id of the allocation around it
    uint64_t id;
    bool isFreed = false;
  };

  Mutex mutex_;
  std::map<uint64_t, Block> blocks_;
  size_t sweepAt_ = mostFreedBlocks;
  uint64_t lastId_ = uint64_t{1} << 48;  // clear of the driver's
};

constinit std::atomic<DeclaredBlocks*> declared{nullptr};

DeclaredBlocks& declaredBlocks() {
  DeclaredBlocks* known = declared.load(std::memory_order_acquire);
  if (known) return *known;
  auto fresh = std::make_unique<DeclaredBlocks>();
  return declared.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

void declare(uint64_t start, size_t bytes, bool isLive) noexcept try {
  const Uncancellable uncancellable;
  anyBlockIsDeclared = true;
  if (!isLive) return declaredBlocks().free(start);
  const Driver* driver = bytes == 0 ? nullptr : Driver::get();
  const auto pool = driver ? DeviceLocator(*driver, -1).findHandedOut(start, 0) : std::nullopt;
  if (pool && pool->place != Place::Unknown) declaredBlocks().allocate(start, bytes, pool->allocation);
} catch (...) {
  return;  // out of memory: the block is merely unknown
}

}  // namespace

constinit std::atomic<bool> anyBlockIsDeclared{false};

Memory withinDeclaredBlock(uint64_t address, Memory memory) {
  return hasDeclaredBlocks() && memory.allocation != 0 ? declaredBlocks().narrow(address, memory) : memory;
}

void forgetDeclaredBlocksInChild() {
  declared = nullptr;
  anyBlockIsDeclared = false;
}

}  // namespace cudnncheck

extern "C" __attribute__((visibility("default"))) void cudnncheck_declare_block(const void* start, size_t bytes,
                                                                                int isLive) noexcept {
  const int savedErrno = errno;
  cudnncheck::declare(reinterpret_cast<uint64_t>(start), bytes, isLive != 0);
  errno = savedErrno;
}
