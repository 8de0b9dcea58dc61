#include "interpose/frameworks/pytorch_tensors.h"

#include "checker/frames.h"
#include "checker/model/hash.h"
#include "interpose/facts/stacks/unwinder.h"
#include "interpose/frameworks/pytorch_blocks.h"
#include "interpose/frameworks/pytorch_operation.h"

namespace cudnncheck {
namespace {

constinit std::atomic<bool> trustsFreesInOperators{true};

/// By the modules between the call and the interpreter.
[[gnu::cold]] Caller findCaller() {
  constexpr size_t deepest = 64;
  const std::vector<Module> modules = loadedModules();
  Caller caller = Caller::Binding;
  for (const ReturnAddress& address : unwindStack(deepest)) {
    const auto module =
        std::find_if(modules.begin(), modules.end(), [&](const Module& any) { return any.holds(address.value); });
    if (module == modules.end()) continue;
    if (isFramework(module->path)) return caller == Caller::Extension ? Caller::Operator : Caller::Framework;
    if (module->needs("libc10") || module->needs("libtorch")) caller = Caller::Extension;
    if (module->path.empty() || module->soname().starts_with("libpython")) return caller;
  }
  return Caller::Framework;
}

uint64_t hashOfOne(const FrameworkTensor& tensor) {
  return mixed(mixed(uint64_t{0}, tensor.layout), 2 * tensor.name.size() + (tensor.isFreed ? 1 : 0));
}

template <class Visit>
[[gnu::always_inline]] inline void forEachTensorAt(uint64_t address, const Memory& memory, Site site,
                                                   const Visit& visit) {
  if (forEachTensorOfOperationAt(address, visit) || !memory.isPyTorchs() ||
      !anyAddressIsTaken.load(std::memory_order_relaxed))
    return;
  const Caller caller = callerAt(site);
  if (caller == Caller::Framework || caller == Caller::Operator) return;
  forEachTensorTakenAt(address, memory, [&](const FrameworkTensor& tensor) {
    if (!tensor.isFreed || memory.isDead() || caller == Caller::Binding) visit(tensor);
  });
}

}  // namespace

/// One site may be reached in several ways, which the depth of the stack tells apart.
[[gnu::noinline]] Caller callerAt(Site site) {
  constexpr uint64_t answerBits = 3;
  static constinit std::array<std::atomic<uint64_t>, 4096> known{};  // a key, with the answer in its lowest bits
  const uint64_t key = mixed(site, reinterpret_cast<uint64_t>(__builtin_frame_address(0))) & ~answerBits;
  std::atomic<uint64_t>& slot = known[slotOf(key, known.size())];
  uint64_t entry = slot.load(std::memory_order_relaxed);
  if ((entry & ~answerBits) != key) slot = entry = key | static_cast<uint64_t>(findCaller());
  return static_cast<Caller>(entry & answerBits);
}

bool isSurelyFreedFor(Caller caller) {
  return caller == Caller::Operator ? trustsFreesInOperators.load() : caller != Caller::Framework;
}

void distrustFreesInOperators() { trustsFreesInOperators.store(false, std::memory_order_relaxed); }

std::span<const FrameworkTensor> tensorsAt(uint64_t address, const Memory& memory, OwnedCall& call) {
  std::span<FrameworkTensor> tensors;
  forEachTensorAt(address, memory, call.site, [&](const FrameworkTensor& tensor) {
    const std::span earlier = std::exchange(tensors, call.make<FrameworkTensor>(tensors.size() + 1));
    *std::copy(earlier.begin(), earlier.end(), tensors.begin()) = tensor;
  });
  return tensors;
}

[[gnu::hot]] uint64_t hashOfTensorsAt(uint64_t address, const Memory& memory, Site site) {
  uint64_t sum = 0;
  forEachTensorAt(address, memory, site, [&](const FrameworkTensor& tensor) { sum += hashOfOne(tensor); });
  return sum;
}

uint64_t hashOf(std::span<const FrameworkTensor> tensors) {
  uint64_t sum = 0;
  for (const FrameworkTensor& tensor : tensors) sum += hashOfOne(tensor);
  return sum;
}

}  // namespace cudnncheck
