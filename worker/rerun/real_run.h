// A call of our own that really runs, on seeded data.
#pragma once

#include "checker/profile/rerun.h"
#include "worker/own_calls/own_call.h"
#include "worker/own_calls/own_gpu.h"

namespace cudnncheck {

/// The context is ruined, so the process has to end.
struct KernelFault : std::runtime_error {
  KernelFault() : std::runtime_error("a kernel faults") {}
};

struct LackOfMemory : std::runtime_error {
  LackOfMemory() : std::runtime_error("the GPU has too little memory free") {}
};

/// Its methods throw those two.
class RealRun {
 public:
  RealRun(OwnCall& call, const OwnGpu& gpu);

  /// Runs it once on fresh data. False if cuDNN refuses. The others are for after that.
  bool run();
  /// Of the GPU alone.
  [[nodiscard]] Timing time();
  /// Of the outputs.
  [[nodiscard]] uint64_t checksum() const;

 private:
  void wait() const;
  template <class Launch>
  double secondsOf(const Launch& launch) const;

  OwnCall& call_;
  const OwnGpu& gpu_;
  std::unique_ptr<void, void (*)(void*)> memory_;
  bool isPlaced_;
};

}  // namespace cudnncheck
