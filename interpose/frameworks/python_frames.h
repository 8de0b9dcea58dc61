#pragma once

#include "checker/finding.h"

namespace cudnncheck {

/// This thread's Python frames, innermost first. Empty unless it runs a version of CPython whose layout is known.
/// In a backward operation of PyTorch's, they are those of its forward one.
Stack pythonFrames();
/// This thread's own, also in a backward pass.
Stack ownPythonFrames();
/// Tells them from other frames of this process, without reading their names.
uint64_t hashOfPythonFrames();
/// The same for the frames that it is in now. It is quick enough for every operation, and not 0.
uint64_t hashOfPythonPosition();
inline constexpr uint64_t outsidePython = 1;  // its answer for a thread with no Python frame

}  // namespace cudnncheck
