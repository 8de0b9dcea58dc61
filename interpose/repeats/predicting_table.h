// A table whose entries are asked for in much the same order again and again, as a training loop does.
#pragma once

#include "checker/model/flat_table.h"
#include "checker/model/prefetch.h"

namespace cudnncheck {

/// It follows the order of an earlier round, and loads each entry before it is asked for. That only ever saves time.
/// `Entry` also has 16 bits `foundAt`.
template <class Entry>
class PredictingTable : public FlatTable<Entry> {
 public:
  /// For a key that is not 0.
  [[gnu::always_inline]] Entry* findNext(uint64_t key) {
    Entry* entry = this->atPlace(order_[followed_++ % longestRound]);
    if (!entry || entry->key != key) [[unlikely]] {
      if (!(entry = this->find(key))) return nullptr;
      followed_ = static_cast<uint16_t>(entry->foundAt + 1);
    }
    order_[next_ % longestRound] = static_cast<uint16_t>(entry - this->atPlace(0));
    entry->foundAt = next_++;
    cudnncheck::prefetch(expectedAfter(lead));
    return entry;
  }

  /// The entry that is likely to be asked for after that many others. It may be null, or an empty place.
  Entry* expectedAfter(size_t others) { return this->atPlace(order_[(followed_ + others) % longestRound]); }

 private:
  static constexpr size_t longestRound = 16384;
  static constexpr size_t lead = 4;  // calls, which take about as long as a load from memory

  uint16_t next_ = 0, followed_ = 0;
  std::vector<uint16_t> order_ = std::vector<uint16_t>(longestRound);
};

}  // namespace cudnncheck
