#include "interpose/facts/stacks/unwinder.h"

#include <unwind.h>

#include <algorithm>

#include "checker/model/hash.h"
#include "installation/module_list_lock.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {

std::vector<ReturnAddress> unwindStack(size_t mostFrames) {
  std::vector<ReturnAddress> addresses;
  addresses.reserve(mostFrames);
  const ModuleListAccess access;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* list) {
        auto& found = *static_cast<std::vector<ReturnAddress>*>(list);
        const uint64_t slot = _Unwind_GetCFA(context) - sizeof(Site);
        if (const Site address = _Unwind_GetIP(context))
          found.push_back({address, isOnStack(slot) && peek(slot, sizeof(Site)) == address ? slot : 0});
        return found.size() < found.capacity() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &addresses);
  return addresses;
}

Site KnownStacks::find(uint64_t frame, uint64_t hint) {
  const auto isInPlace = [](const ReturnAddress& address) { return peek(address.slot, sizeof(Site)) == address.value; };
  if (!isOnStack(frame)) return 0;
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = entries_.equal_range(mixed(frame, hint)); entry != end; ++entry) {
    const Entry& known = entry->second;
    // The outermost slot may be that of an earlier thread, whose stack was larger.
    if (known.frame == frame && isOnStack(known.addresses.back().slot) &&
        std::all_of(known.addresses.begin(), known.addresses.end(), isInPlace))
      return known.site;
  }
  return 0;
}

void KnownStacks::add(uint64_t frame, uint64_t hint, std::vector<ReturnAddress> addresses, Site site) {
  constexpr size_t mostEntries = 8192, mostAlike = 256;
  const auto outside = std::find_if(addresses.begin(), addresses.end(), [&](const auto& a) { return a.slot > frame; });
  addresses.erase(addresses.begin(), outside);
  if (addresses.empty() || std::any_of(addresses.begin(), addresses.end(), [](const auto& a) { return a.slot == 0; }))
    return;
  const uint64_t key = mixed(frame, hint);
  const std::lock_guard lock(mutex_);
  if (entries_.size() == mostEntries) entries_.clear();
  if (entries_.count(key) < mostAlike) entries_.insert({key, {frame, std::move(addresses), site}});
}

}  // namespace cudnncheck
