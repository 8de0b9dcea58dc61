// A hash table with its entries side by side: in a framework, each pointer to follow is a cache miss.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/model/prefetch.h"

namespace cudnncheck {

/// `Entry` has a member `key`, an address or a hash, which is 0 in an empty place.
template <class Entry>
class FlatTable {
 public:
  /// Null if it is absent.
  Entry* find(uint64_t key) {
    Entry* entry = count_ == 0 || key == 0 ? nullptr : &placeOf(key);
    return entry && entry->key == key ? entry : nullptr;
  }

  /// Null past the last place. An entry keeps its place until one is added or erased.
  Entry* atPlace(size_t place) { return place < count_ ? &places_[place] : nullptr; }

  /// Starts to load its place, for a `find` that follows a little later.
  void prefetch(uint64_t key) const { cudnncheck::prefetch(places_.data() + firstIndexOf(key)); }

  /// For a key that is absent. When that needs room, the entries that `isStale` picks out are dropped.
  template <class IsStale>
  Entry& add(uint64_t key, const IsStale& isStale) {
    if (4 * (size_ + 1) > (size_ < fewEntries ? 2 : 3) * count_) [[unlikely]]
      eraseIf(isStale);
    Entry& added = placeOf(key);
    added.key = key;
    ++size_;
    return added;
  }

  Entry& add(uint64_t key) {
    return add(key, [](const Entry& /*entry*/) { return false; });
  }

  template <class IsStale>
  [[gnu::noinline]] void eraseIf(const IsStale& isStale) {
    size_t kept = 0;
    for (const Entry& entry : places_) kept += entry.key != 0 && !isStale(entry) ? 1 : 0;
    std::vector<Entry> old((kept < fewEntries ? 3 : 2) * kept + 32);
    old.swap(places_);
    count_ = places_.size();
    for (Entry& entry : old)
      if (entry.key != 0 && !isStale(entry)) placeOf(entry.key) = std::move(entry);
    size_ = kept;
  }

  [[nodiscard]] size_t size() const { return size_; }
  /// With the empty ones.
  [[nodiscard]] const std::vector<Entry>& places() const { return places_; }

 private:
  /// So few are kept sparser, since each place that is tried is a cache miss, and their memory does not matter.
  static constexpr size_t fewEntries = 8192;

  [[nodiscard]] size_t firstIndexOf(uint64_t key) const { return (key * 0x9E3779B97F4A7C15U >> 32) * count_ >> 32; }

  Entry& placeOf(uint64_t key) {
    size_t index = firstIndexOf(key);
    while (places_[index].key != key && places_[index].key != 0) index = index + 1 == count_ ? 0 : index + 1;
    return places_[index];
  }

  std::vector<Entry> places_;
  size_t count_ = 0;  // of places, which spares a division
  size_t size_ = 0;
};

}  // namespace cudnncheck
