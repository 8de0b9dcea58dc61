#include "interpose/frameworks/pytorch_blocks.h"

#include <unordered_set>
#include <utility>

#include "checker/model/locks.h"
#include "interpose/facts/driver.h"
#include "interpose/frameworks/block_table.h"

namespace cudnncheck {
namespace {

struct PyTorchBlocks : BlockTable {
  std::array<uint64_t, 16> reserved{};    // on each device. While that stays, no segment has come or gone
  std::unordered_set<uint64_t> segments;  // by the driver's ids, which it never gives out again
};

constinit SpinLock blocksLock;
constinit PyTorchBlocks* blocks = nullptr;
constinit std::atomic<bool> trustsFrees{true};

[[gnu::cold, gnu::noinline]] void noteSegmentAt(uint64_t address) {
  constexpr size_t mostSegments = 65536;
  const uint64_t segment = Driver::get()->locate(address, 0, -1).value_or(Memory{}).allocation;
  const std::lock_guard lock(blocksLock);
  if (blocks->segments.size() == mostSegments) blocks->segments.clear();
  if (segment != 0) blocks->segments.insert(segment);
}

[[gnu::always_inline]] inline Memory memoryIn(uint64_t start, BlockExtent block, uint64_t address) {
  constexpr uint64_t clearOfOtherIds = uint64_t{1} << 49;
  const auto offset = static_cast<int64_t>(address - start);
  return {.place = Place::Device,
          .allocator = Allocator::PyTorch,
          .device = block.device,
          .offset = offset,
          .room = std::max<int64_t>(block.bytes - offset, 0),
          .allocation = clearOfOtherIds + start / 512};
}

TakenTensors& takenIn(Block& block) {
  if (!block.taken) block.taken = std::make_unique<TakenTensors>();
  if (!block.isTaken) {
    block.taken->tensors.clear();
    *block.taken = {std::move(block.taken->tensors)};
  }
  block.isTaken = anyAddressIsTaken = true;
  return *block.taken;
}

/// The allocator rounds up to 512 bytes, and does not split a large block for less than 1 MiB. A smaller storage may be
/// a mere window on the block.
bool fills(const Libtorch::Storage& storage, const Block& block) {
  constexpr int64_t granule = 512, largestSmallBlock = 1 << 20;
  const int64_t spare = block.bytes - storage.bytes;
  return spare >= 0 && spare < granule + (storage.bytes > largestSmallBlock ? largestSmallBlock : 0);
}

}  // namespace

constinit std::atomic<bool> anyPyTorchBlock{false}, anyAddressIsTaken{false};

[[gnu::hot]] void noteBlockChanged(uint64_t start, int64_t bytes, int32_t device, uint64_t reserved) {
  std::unique_lock lock(blocksLock);
  if (!blocks) [[unlikely]] {
    if (bytes < 0) return;  // a forked child lets go of its parent's tensors, and must not call the driver
    blocks = new PyTorchBlocks;
    anyPyTorchBlock = true;
  }
  blocks->change(start, bytes, device);
  uint64_t& earlier = blocks->reserved[static_cast<size_t>(device) % blocks->reserved.size()];
  if (bytes < 0 || std::exchange(earlier, reserved) == reserved) return;
  lock.unlock();
  noteSegmentAt(start);
  noteSegmentAt(start + static_cast<uint64_t>(bytes) - 1);  // a segment that can expand is mapped in pieces
}

bool noteAddressTaken(TensorHandle tensor) {
  const Libtorch* torch = hasPyTorchBlocks() ? Libtorch::get() : nullptr;
  const auto storage = torch ? torch->storageOf(tensor) : std::nullopt;
  if (!storage) return false;
  const TensorView view = torch->view(tensor);
  const std::pair added{view.address, view.fields ? layoutOf(view.fields->shape, view.type) : Tensor{}};
  std::unique_lock lock(blocksLock);
  Block* block = blocks->startingAt(storage->start);
  if (!block || !block->isLive) {
    // Such as the output of a CUDA graph's replay, whose memory the allocator takes for free.
    lock.unlock();
    if (block || torch->isOnGpu(tensor)) distrustFrees();
    return true;
  }
  TakenTensors& taken = takenIn(*block);
  if (fills(*storage, *block)) taken.storageBytes = std::max(taken.storageBytes, storage->bytes);
  std::erase(taken.tensors, added);
  taken.isIncomplete |= added.first == 0 || taken.tensors.size() == TakenTensors::most;
  if (!taken.isIncomplete) taken.tensors.push_back(added);
  return true;
}

void noteBareAddressTaken(uint64_t address) {
  const Driver* driver = hasPyTorchBlocks() ? Driver::get() : nullptr;
  const auto memory = driver ? driver->locate(address, 0, -1) : std::nullopt;
  if (!memory || memory->place != Place::Device) return;
  const std::lock_guard lock(blocksLock);
  if (Block* block = blocks->around(address, address - static_cast<uint64_t>(memory->offset)); block && block->isLive)
    takenIn(*block).isIncomplete = true;
  else
    distrustFrees();
}

void distrustFrees() { trustsFrees = false; }

[[gnu::hot, gnu::flatten]] bool findBlockStartingAt(uint64_t address, Memory& memory) {
  const std::lock_guard lock(blocksLock);
  const BlockExtent block = blocks->liveExtentAt(address);
  memory = memoryIn(address, block, address);
  return block.bytes != 0;
}

[[gnu::noinline]] Memory withinPyTorchBlock(uint64_t address, Memory memory) {
  if (!hasPyTorchBlocks() || memory.place != Place::Device) return memory;
  const std::lock_guard lock(blocksLock);
  const Block* block = blocks->around(address, address - static_cast<uint64_t>(memory.offset));
  if (!block) return memory;
  if (block->isLive) {
    Memory inBlock = memoryIn(block->key, block->extent(), address);
    inBlock.reachable = memory.reachable;
    return inBlock;
  }
  // Its segment may have gone back to the driver, and the address to somebody else.
  const bool isFreed = trustsFrees && blocks->segments.contains(memory.allocation);
  return isFreed ? Memory{.place = Place::Freed, .allocator = Allocator::PyTorch} : memory;
}

[[gnu::noinline]] void forEachTensorTakenAt(uint64_t address, const Memory& memory,
                                            const std::function<void(const FrameworkTensor&)>& visit) {
  const std::lock_guard lock(blocksLock);
  const Block* block = blocks->liveAt(address - static_cast<uint64_t>(memory.offset));
  if (!block || !block->isTaken) block = trustsFrees ? blocks->startingAt(address) : nullptr;
  if (!block || !block->taken || block->taken->isIncomplete) return;
  for (const auto& [start, layout] : block->taken->tensors)
    if (start == address) visit({layout, {}, !block->isTaken});
}

void forgetPyTorchBlocksInChild() {
  new (&blocksLock) SpinLock;
  blocks = nullptr;
  anyPyTorchBlock = anyAddressIsTaken = false;
}

}  // namespace cudnncheck
