// Whether a page can be read. Asking the kernel takes longer than checking a call, so memory that cannot go away is
// recognised without that: the heaps of glibc's malloc, and the executable's own data.
#pragma once

#include <cstdint>

namespace cudnncheck {

inline constexpr uint64_t smallestPage = 4096;

/// By a system call, which changes errno.
bool isReadable(uint64_t address);

/// False where that is not known.
bool isInKnownMapping(uint64_t address);
/// After `isReadable` has said yes.
void learnMappingOf(uint64_t address);

}  // namespace cudnncheck
