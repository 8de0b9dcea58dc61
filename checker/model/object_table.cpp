#include "checker/model/object_table.h"

#include <algorithm>

#include "checker/model/prefetch.h"

namespace cudnncheck {

[[gnu::noinline]] ObjectTable::Entry* ObjectTable::findDestroyed(uint64_t address, Entry* old) {
  Entry* latest = old;
  for (Entry& entry : destroyed_)
    if (entry.key == address && (!latest || entry.serial > latest->serial)) latest = &entry;
  return latest && !isForgotten(*latest) ? latest : nullptr;
}

/// Empties that of a destroyed object, or else that of the oldest.
[[gnu::hot, gnu::noinline]] size_t ObjectTable::freePlace() {
  ++clock_;
  unsigned destroyed = 0;
#pragma GCC unroll 6
  for (size_t place = 0; place < youngPlaces; ++place) destroyed |= (young_[place].isDestroyed ? 1U : 0U) << place;
  if (destroyed != 0) [[likely]] {
    const auto place = static_cast<size_t>(std::countr_zero(destroyed));
    if (destroyed_.size() < memorySpan) [[unlikely]]
      destroyed_.emplace_back();
    else
      prefetch(&destroyed_[(destroyedCount_ + 2) % memorySpan]);
    Entry& kept = destroyed_[destroyedCount_++ % memorySpan] = std::move(young_[place]);
    young_[place].addresses.swap(kept.addresses);
    return place;
  }
  Entry& oldest = *std::ranges::min_element(young_, {}, [](const Entry& entry) -> uint64_t { return entry.serial; });
  const auto place = static_cast<size_t>(&oldest - young_.data());
  if (oldest.key != 0) {
    Entry* known = old_.find(oldest.key);
    (known ? *known : old_.add(oldest.key, [&](const Entry& entry) { return isForgotten(entry); })) = std::move(oldest);
  }
  return place;
}

[[gnu::hot]] ObjectTable::Entry& ObjectTable::add(uint64_t address) {
  const unsigned same = youngAt(address);
  const size_t place = same != 0 ? static_cast<size_t>(std::countr_zero(same)) : freePlace();
  young_[place].key = addresses_[place] = address;
  return young_[place];
}

}  // namespace cudnncheck
