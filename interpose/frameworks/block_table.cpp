#include "interpose/frameworks/block_table.h"

#include <algorithm>
#include <utility>

namespace cudnncheck {

[[gnu::hot, gnu::noinline]] void BlockTable::applyChanges() {
  const size_t count = std::exchange(waitingCount_, 0);
  for (size_t place = 0; place < std::min(count, 2 * lookAhead); ++place) table_.prefetch(waiting_[place].start);
  for (size_t place = 0; place < count; ++place) {
    table_.prefetch(waiting_[std::min(place + 2 * lookAhead, count - 1)].start);
    const Change change = waiting_[place];
    const bool isLive = change.bytes() > 0;
    Block* block = table_.find(change.start);
    if (!block || !block->isListed) [[unlikely]] {
      if (!block && !isLive) continue;
      if (!block) block = &add(change.start);
      if ((block->isListed = isLive)) starts_.insert(change.start);
    }
    // With no branch, since the processor could not guess whether a change is a free.
    liveCount_ = liveCount_ + size_t{isLive} - size_t{block->isLive};
    block->isLive = isLive;
    block->isTaken = false;
    block->bytes += (change.bytes() - block->bytes) * int64_t{isLive};
    block->device = change.device();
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
