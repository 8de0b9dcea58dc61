#include "interpose/frameworks/forward_passes.h"

#include <algorithm>

#include "checker/model/flat_table.h"
#include "checker/model/locks.h"
#include "interpose/frameworks/python_frames.h"

namespace cudnncheck {
namespace {

/// Names are read once for each place in the program.
class ForwardPasses {
 public:
  /// Returns false if the frames at that position must be read first.
  [[gnu::hot]] bool add(uint64_t key, uint64_t position) {
    Pass* pass = passes_.find(key);
    if (!pass || pass->position != position) {
      const Place* place = places_.find(position);
      if (!place && places_.size() < mostPlaces) return false;
      if (!pass) pass = &passes_.add(key, [&](const Pass& other) { return serial_ - other.serial > mostPasses; });
      pass->position = position;
      pass->frames = place ? place->frames : nullptr;
    }
    pass->serial = ++serial_;
    return true;
  }

  void addPlace(uint64_t position, Stack frames) {
    for (Frame& frame : frames) frame.isOfForwardPass = true;
    if (!places_.find(position)) places_.add(position).frames = frames.empty() ? nullptr : new Stack(std::move(frames));
  }

  const Stack* find(uint64_t key) {
    const Pass* pass = passes_.find(key);
    return pass ? pass->frames : nullptr;
  }

  void prefetch(uint64_t key) const { passes_.prefetch(key); }

 private:
  static constexpr uint64_t mostPlaces = 4096, mostPasses = 16384;

  struct Place {
    uint64_t key = 0;
    const Stack* frames = nullptr;
  };
  struct alignas(32) Pass {
    uint64_t key = 0;
    uint64_t position = 0;
    const Stack* frames = nullptr;
    uint64_t serial = 0;
  };

  FlatTable<Place> places_;
  FlatTable<Pass> passes_;
  uint64_t serial_ = 0;
};

constinit SpinLock passesLock;
constinit ForwardPasses* forwardPasses = nullptr;

[[gnu::always_inline]] inline std::unique_lock<SpinLock> lockPassesFor(std::span<const uint64_t> keys) {
  std::unique_lock lock(passesLock);
  if (!forwardPasses) forwardPasses = new ForwardPasses;
  for (const uint64_t key : keys) forwardPasses->prefetch(key);
  return lock;
}

}  // namespace

[[gnu::hot, gnu::noinline]] uint64_t noteForwardPass(std::span<const uint64_t> keys) {
  lockPassesFor(keys).unlock();  // their places load while the frames are walked
  uint64_t position = hashOfPythonPosition();
  const auto addAll = [&] {
    return std::ranges::all_of(keys, [&](uint64_t key) { return forwardPasses->add(key, position); });
  };
  std::unique_lock lock(passesLock);
  if (addAll()) return position;
  lock.unlock();
  Stack frames = ownPythonFrames();
  position = hashOfPythonPosition();  // which reading the frames may have made finer
  lock.lock();
  forwardPasses->addPlace(position, std::move(frames));
  addAll();
  return position;
}

[[gnu::hot]] const Stack* findForwardPass(std::span<const uint64_t> keys) {
  const auto lock = lockPassesFor(keys);
  for (const uint64_t key : keys)
    if (const Stack* frames = forwardPasses->find(key)) return frames;
  return nullptr;
}

void forgetForwardPassesInChild() {
  new (&passesLock) SpinLock;
  forwardPasses = nullptr;
}

}  // namespace cudnncheck
