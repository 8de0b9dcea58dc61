// The blocks of a caching allocator. Not thread-safe.
//
// A training loop is given the same blocks in every step. So a freed block keeps its entry, and an allocation or a free
// is one look-up by its start. Only an address inside a block needs the ordered list.
#pragma once

#include <memory>
#include <set>

#include "checker/model/flat_table.h"
#include "checker/model/tensor.h"

namespace cudnncheck {

/// The tensors in a block whose address the program has taken.
struct TakenTensors {
  static constexpr size_t most = 4;

  std::vector<std::pair<uint64_t, Tensor>> tensors;  // with their addresses
  int64_t storageBytes = -1;
  bool isIncomplete = false;
};

struct BlockExtent {
  int64_t bytes = 0;
  int32_t device = 0;
};

struct alignas(32) Block {
  uint64_t key = 0;  // its start
  int64_t bytes = 0;
  std::unique_ptr<TakenTensors> taken;
  int32_t device = 0;
  bool isLive = false, isListed = false;
  bool isTaken = false;  // else `taken` is of an earlier block at this place

  [[nodiscard]] BlockExtent extent() const {
    return {isTaken && taken->storageBytes >= 0 ? taken->storageBytes : bytes, device};
  }
  [[nodiscard]] bool covers(uint64_t address) const { return address - key < static_cast<uint64_t>(bytes); }
};

class BlockTable {
 public:
  /// A free has a negative size. Changes wait until somebody looks, since many at once overlap their cache misses.
  void change(uint64_t start, int64_t bytes, int32_t device) {
    if (waitingCount_ == waiting_.size()) [[unlikely]]
      applyChanges();
    waiting_[waitingCount_++] = {start, bytes << Change::deviceBits | static_cast<uint8_t>(device)};
    prefetch(&waiting_[(waitingCount_ + lookAhead) % waiting_.size()]);
  }

  /// Live or freed.
  Block* startingAt(uint64_t start) {
    if (waitingCount_ != 0) applyChanges();
    return table_.find(start);
  }
  Block* liveAt(uint64_t start) {
    Block* block = startingAt(start);
    return block && block->isLive ? block : nullptr;
  }
  /// The same for a block's extent, which for a new block leaves the changes waiting. 0 bytes if none is live there.
  BlockExtent liveExtentAt(uint64_t start) {
    constexpr size_t recent = 16;
    for (size_t place = waitingCount_; place != 0 && place + recent > waitingCount_;)
      if (const Change& change = waiting_[--place]; change.start == start)
        return {std::max<int64_t>(change.bytes(), 0), change.device()};
    const Block* block = liveAt(start);
    return block ? block->extent() : BlockExtent{};
  }
  /// The live block that it lies in, or else the nearest freed one. None starts below `lowest`.
  Block* around(uint64_t address, uint64_t lowest);

 private:
  static constexpr size_t lookAhead = 8;

  /// Not of bit fields, which would have to be read to be written.
  struct Change {
    static constexpr int deviceBits = 8;

    uint64_t start;
    int64_t bytesAndDevice;

    [[nodiscard]] int64_t bytes() const { return bytesAndDevice >> deviceBits; }
    [[nodiscard]] int32_t device() const { return static_cast<uint8_t>(bytesAndDevice); }
  };

  void applyChanges();
  Block& add(uint64_t start);

  FlatTable<Block> table_;
  size_t liveCount_ = 0, waitingCount_ = 0;
  std::set<uint64_t> starts_;  // of all live blocks, and of the freed ones that no live one was found to cover
  std::array<Change, 256> waiting_{};
};

}  // namespace cudnncheck
