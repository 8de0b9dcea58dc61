// Handles and descriptors by their addresses. Not thread-safe.
//
// A framework makes most descriptors for one call, at ever new addresses, and in a hash table each would be a cache
// miss. So an object starts in one of a few places that stay in the cache, and moves on only if it outlives them.
#pragma once

#include <array>
#include <bit>
#include <memory>

#include "checker/model/flat_table.h"
#include "checker/model/object.h"

namespace cudnncheck {

class ObjectTable {
 public:
  static constexpr unsigned clockBits = 16;

  struct Entry {
    uint64_t key = 0;  // the address
    ValueId value = 0;
    uint64_t serial : 40 = 0;
    uint64_t kind : 6 = 0;
    uint64_t isDestroyed : 1 = 0;
    uint64_t hasAddresses : 1 = 0;
    uint64_t destroyedWhen : clockBits = 0;
    Site createdAt = 0, changedAt = 0;
    std::unique_ptr<std::vector<uint64_t>> addresses;  // kept for the next object here
  };

  /// The latest object at an address, or null.
  [[gnu::always_inline]] Entry* find(uint64_t address) {
    if (address == 0) return nullptr;  // which marks an empty place
    if (Entry* young = findYoung(address)) return young;
    Entry* old = old_.find(address);
    return old && !old->isDestroyed ? old : findDestroyed(address, old);
  }

  /// The same, if it is one of the latest few. It follows no pointer.
  [[gnu::always_inline]] Entry* findYoung(uint64_t address) {
    const unsigned places = youngAt(address);
    return places == 0 ? nullptr : &young_[static_cast<size_t>(std::countr_zero(places))];
  }

  /// For a new object, whose fields the caller sets.
  Entry& add(uint64_t address);

  void markDestroyed(Entry& entry) const {
    entry.isDestroyed = 1;
    entry.hasAddresses = 0;
    entry.destroyedWhen = clock_;
  }

  template <class Visit>
  void forEach(const Visit& visit) const {
    for (const std::span<const Entry> entries : {std::span<const Entry>(young_), {old_.places()}, {destroyed_}})
      for (const Entry& entry : entries)
        if (entry.key != 0) visit(entry);
  }

 private:
  static constexpr size_t youngPlaces = 6;
  static constexpr uint64_t memorySpan = 1024;  // for which a destroyed object is known, by the clock

  /// A bit for the place that has it.
  [[nodiscard, gnu::always_inline]] unsigned youngAt(uint64_t address) const {
    unsigned places = 0;
#pragma GCC unroll 6
    for (size_t place = 0; place < youngPlaces; ++place) places |= unsigned{addresses_[place] == address} << place;
    return places;
  }
  [[nodiscard]] bool isForgotten(const Entry& entry) const {
    return entry.isDestroyed && (clock_ - entry.destroyedWhen) % (1U << clockBits) > memorySpan;
  }
  [[gnu::cold]] Entry* findDestroyed(uint64_t address, Entry* old);
  size_t freePlace();

  std::array<uint64_t, youngPlaces> addresses_{};  // those of `young_`, side by side
  uint64_t clock_ = 0;                             // how many objects have had to give up their place
  FlatTable<Entry> old_;
  std::vector<Entry> destroyed_;  // a ring of those that were destroyed while they were young
  size_t destroyedCount_ = 0;
  std::array<Entry, youngPlaces> young_;
};

}  // namespace cudnncheck
