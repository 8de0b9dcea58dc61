// Where in Python each of PyTorch's forward passes was run, so that its backward pass can say so. Thread-safe.
#pragma once

#include <span>

#include "checker/finding.h"

namespace cudnncheck {

/// Keeps this thread's Python frames under each of the keys. Returns `hashOfPythonPosition`.
uint64_t noteForwardPass(std::span<const uint64_t> keys);
/// For the first of the keys that is known, or else null. Never destroyed.
const Stack* findForwardPass(std::span<const uint64_t> keys);

void forgetForwardPassesInChild();

}  // namespace cudnncheck
