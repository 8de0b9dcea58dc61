#pragma once

#include <cerrno>

namespace cudnncheck {

/// As `errno`, which is a call into glibc each time.
inline int& ownErrno() {
  static constinit thread_local int* known = nullptr;
  if (!known) [[unlikely]]
    known = &errno;
  return *known;
}

}  // namespace cudnncheck
