#pragma once

#include <map>

#include "checker/model/locks.h"
#include "interpose/device/device_calls.h"

namespace cudnncheck {

/// One for each CUDA context, by its id, since a context keeps its address through a reset. They are never destroyed.
/// An entry is null while it is being made.
template <class T>
using PerContext = std::map<uint64_t, T*>;

/// That of this thread's context, or null. `mutex` guards `all`, and is not held while one is made.
template <class T>
[[gnu::hot, gnu::flatten]] T* ofThisContext(PerContext<T>& all, Mutex& mutex) {
  unsigned long long id = 0;
  if (DeviceCalls::get().contextId(CUcontext{}, &id) != CUDA_SUCCESS) return nullptr;
  {
    const std::lock_guard lock(mutex);
    if (const auto known = all.find(id); known != all.end()) return known->second;
    all[id] = nullptr;
  }
  auto* made = new T;
  const std::lock_guard lock(mutex);
  return all[id] = made;
}

}  // namespace cudnncheck
