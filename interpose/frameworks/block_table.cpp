#include "interpose/frameworks/block_table.h"

#include <utility>

namespace cudnncheck {

[[gnu::hot, gnu::noinline]] void BlockTable::applyChanges() {
  for (const auto& [start, bytes, device] : std::span(waiting_).first(std::exchange(waitingCount_, 0))) {
    const bool isLive = bytes > 0;
    Block* block = table_.find(start);
    if (!block && !isLive) continue;
    if (!block) block = &add(start);
    liveCount_ = liveCount_ + (isLive ? 1 : 0) - (block->isLive ? 1 : 0);
    block->isLive = isLive;
    block->isTaken = false;
    if (!isLive) continue;
    block->bytes = bytes;
    block->device = device;
    if (!std::exchange(block->isListed, true)) starts_.insert(start);
  }
}

[[gnu::noinline]] Block& BlockTable::add(uint64_t start) {
  constexpr size_t mostFreedBlocks = 65536;
  if (table_.size() >= liveCount_ + mostFreedBlocks) {
    std::erase_if(starts_, [&](uint64_t listed) { return !table_.find(listed)->isLive; });
    table_.eraseIf([](const Block& block) { return !block.isLive; });
  }
  return table_.add(start);
}

Block* BlockTable::around(uint64_t address, uint64_t lowest) {
  Block* freed = startingAt(address);
  if (freed && freed->isLive) return freed;
  const auto after = starts_.upper_bound(address);
  for (auto start = after; start != starts_.begin() && *--start >= lowest;) {
    Block& block = *table_.find(*start);
    if (!block.isLive && !freed && block.covers(address)) freed = &block;
    if (!block.isLive) continue;
    if (!block.covers(address)) break;
    for (++start; start != after; start = starts_.erase(start)) table_.find(*start)->isListed = false;
    return &block;
  }
  return freed;
}

}  // namespace cudnncheck
