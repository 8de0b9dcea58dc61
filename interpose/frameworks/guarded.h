#pragma once

#include <cerrno>

#include "checker/model/locks.h"

namespace cudnncheck {

/// As `errno`, which is a call into glibc each time.
inline int& ownErrno() {
  static constinit thread_local int* known = nullptr;
  if (!known) [[unlikely]]
    known = &errno;
  return *known;
}

/// Runs our part of a hook inside a framework. If that fails, the facts have a gap, and findings could be false.
template <class Work>
[[gnu::always_inline]] inline void guarded(const Work& work) noexcept {
  if (checkingHasStopped.load(std::memory_order_relaxed)) [[unlikely]]
    return;
  int& error = ownErrno();
  const int savedErrno = error;
  try {
    work();
  } catch (...) {
    checkingHasStopped = true;
  }
  error = savedErrno;
}

}  // namespace cudnncheck
