// A hash table by address, with its entries side by side: in a framework, each pointer to follow is a cache miss.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace cudnncheck {

/// `Entry` has a member `address`, which is 0 in an empty place.
template <class Entry>
class AddressTable {
 public:
  /// Null if it is absent.
  Entry* find(uint64_t address) {
    Entry* entry = places_.empty() || address == 0 ? nullptr : &placeOf(address);
    return entry && entry->address == address ? entry : nullptr;
  }

  /// Adds it if it is absent. When that needs room, the entries that `isStale` picks out are dropped.
  template <class IsStale>
  Entry& findOrAdd(uint64_t address, const IsStale& isStale) {
    if (Entry* known = find(address)) return *known;
    if (2 * (size_ + 1) > places_.size()) [[unlikely]]
      rebuild(isStale);
    Entry& added = placeOf(address);
    added.address = address;
    ++size_;
    return added;
  }

  [[nodiscard]] size_t size() const { return size_; }
  /// With the empty ones.
  [[nodiscard]] const std::vector<Entry>& places() const { return places_; }

 private:
  Entry& placeOf(uint64_t address) {
    const size_t mask = places_.size() - 1;
    size_t index = (address * 0x9E3779B97F4A7C15U >> 32) & mask;
    while (places_[index].address != address && places_[index].address != 0) index = (index + 1) & mask;
    return places_[index];
  }

  template <class IsStale>
  [[gnu::noinline]] void rebuild(const IsStale& isStale) {
    size_t kept = 0;
    for (const Entry& entry : places_) kept += entry.address != 0 && !isStale(entry) ? 1 : 0;
    std::vector<Entry> old(std::bit_ceil(3 * kept + 16));
    old.swap(places_);
    for (Entry& entry : old)
      if (entry.address != 0 && !isStale(entry)) placeOf(entry.address) = std::move(entry);
    size_ = kept;
  }

  std::vector<Entry> places_;
  size_t size_ = 0;
};

}  // namespace cudnncheck
