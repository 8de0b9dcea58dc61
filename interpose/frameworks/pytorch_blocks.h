// The blocks that PyTorch's caching allocator has handed out, and the tensors in them whose address the program has
// taken. Thread-safe.
#pragma once

#include <atomic>
#include <functional>

#include "checker/model/call.h"
#include "interpose/frameworks/libtorch.h"

namespace cudnncheck {

extern std::atomic<bool> anyPyTorchBlock, anyAddressIsTaken;
inline bool hasPyTorchBlocks() { return anyPyTorchBlock.load(std::memory_order_relaxed); }

/// A free has a negative size. `reserved` is how much the allocator holds on that device.
void noteBlockChanged(uint64_t start, int64_t bytes, int32_t device, uint64_t reserved);

/// The program has been given the address of that tensor, or could have. Returns false if it cannot be read.
bool noteAddressTaken(TensorHandle tensor);
/// The same for a storage, or for a tensor that cannot be read.
void noteBareAddressTaken(uint64_t address);
/// The program may get at tensors in ways that are not seen, so a block that looks freed may be in use.
void distrustFrees();

/// Returns whether a live block starts there. It needs no question to the driver.
bool findBlockStartingAt(uint64_t address, Memory& memory);
/// Narrows what the driver says of an address to the block that it lies in, if any, be that live or freed.
Memory withinPyTorchBlock(uint64_t address, Memory memory);

/// Visits the tensors that start there and whose address was taken, the latest last. They are freed ones if no address
/// in the block that is there now was taken. `visit` runs under the lock.
void forEachTensorTakenAt(uint64_t address, const Memory& memory,
                          const std::function<void(const FrameworkTensor&)>& visit);

void forgetPyTorchBlocksInChild();

}  // namespace cudnncheck
