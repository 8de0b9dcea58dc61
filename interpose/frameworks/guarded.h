#pragma once

#include "checker/model/locks.h"
#include "interpose/system/own_errno.h"

namespace cudnncheck {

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
