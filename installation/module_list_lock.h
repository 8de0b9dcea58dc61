#pragma once

#include <mutex>
#include <shared_mutex>

#include "installation/held_signals.h"

namespace cudnncheck {

/// Shared by each ModuleListAccess, and held alone across a fork. glibc leaves its own lock on the list of
/// modules taken in the child if another thread had it, and the child would hang at its next look at the list.
inline std::shared_timed_mutex moduleListLock;

/// Around whatever calls dl_iterate_phdr. Signals wait meanwhile, since a handler may wait for a thread that needs
/// glibc's lock, and nobody gives up waiting for that one.
class ModuleListAccess {
  HeldSignals signals_;
  std::shared_lock<std::shared_timed_mutex> noFork_{moduleListLock};
};

}  // namespace cudnncheck
