// The option profile. It takes the host's time of each call, and the GPU's time of a sample of them.
#pragma once

#include <chrono>

#include "checker/checked_call.h"
#include "checker/model/locks.h"
#include "interpose/device/per_context.h"
#include "interpose/facts/stacks/symbolizer.h"
#include "interpose/hooks/binding.h"
#include "interpose/profile/gpu_timer.h"

namespace cudnncheck {

/// It holds for every repeat of the call too.
struct ProfiledCall {
  ProfileBuilder::Launch launch;
  Site site = 0;
  std::optional<uint64_t> stream;
  mutable LatestRun latestRun;  // only the thread that made the call repeats it
};

/// Thread-safe.
class Profiler {
 public:
  /// Of the call that a thread is in.
  struct Stopwatch {
    std::shared_ptr<const ProfiledCall> launching;
    bool isRunning = false, isCaptured = false;
    Site path = 0;
    double start = 0, seconds = 0;
    GpuTimer* timer = nullptr;
    GpuTimer::Slot* slot = nullptr;
  };

  Profiler(ProfileBuilder::Options options, Symbolizer& symbolizer) : symbolizer_(symbolizer), builder_(options) {}

  /// Before a call that launches work and is no repeat.
  std::shared_ptr<const ProfiledCall> bind(const CheckedCall& checked, Binding& library);
  /// These come right before and after the library's function.
  void start(Stopwatch& watch, const Function& function);
  void stop(Stopwatch& watch) noexcept;
  /// Once the call has been checked. `checked` is null for a repeat.
  void add(const Stopwatch& watch, const Target& target, const CheckedCall* checked, bool hasFailed);

  /// True now and then, and ever more seldom, so that a process that is killed leaves a profile too.
  bool isSnapshotDue();
  [[nodiscard]] std::shared_ptr<const Profile> snapshot(const Process& process);

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double now() const { return std::chrono::duration<double>(Clock::now() - origin_).count(); }
  void startOnGpu(Stopwatch& watch);

  const Clock::time_point origin_ = Clock::now();
  const std::chrono::system_clock::time_point originInHistory_ = std::chrono::system_clock::now();
  Symbolizer& symbolizer_;
  std::atomic<double> nextSnapshot_{10};
  std::atomic<Binding*> cudnn_{nullptr};

  Mutex mutex_;
  ProfileBuilder builder_;
  PerContext<GpuTimer> timers_;
};

}  // namespace cudnncheck
