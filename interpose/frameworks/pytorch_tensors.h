// Which of PyTorch's tensors a pointer was taken from.
#pragma once

#include "checker/model/owned_call.h"

namespace cudnncheck {

/// Who makes this thread's call, which tells how it can have come by its pointers.
enum class Caller : uint8_t {
  Framework,  // PyTorch itself
  Operator,   // other code that PyTorch has called. It too is given its tensors unseen
  Extension,  // code that is linked with PyTorch, and so can make tensors of its own
  Binding,    // it has only the addresses that Python gave it
};
Caller callerAt(Site site);

/// Whether a block that the allocator takes for free is one that this caller has no right to use.
bool isSurelyFreedFor(Caller caller);
/// Once there is a CUDA graph, an operator may be given its outputs, which lie in such blocks.
void distrustFreesInOperators();

/// `memory` is what is known of the address.
std::span<const FrameworkTensor> tensorsAt(uint64_t address, const Memory& memory, OwnedCall& call);
/// The same as `hashOf` those, without copying them.
uint64_t hashOfTensorsAt(uint64_t address, const Memory& memory, Site site);
uint64_t hashOf(std::span<const FrameworkTensor> tensors);

}  // namespace cudnncheck
