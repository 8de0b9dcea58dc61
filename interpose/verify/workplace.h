// The kernels and the memory of the option verify in one CUDA context.
#pragma once

#include <cuda.h>

#include <atomic>

#include "interpose/verify/schedule.h"

namespace cudnncheck::verify {

/// How many calls can wait for their results. The driver lets the host get about as far ahead.
inline constexpr uint64_t mostJobs = 1024;

inline constexpr std::string_view refusedLaunch = "the driver refused a launch";

/// What is done for one call.
struct Job {
  std::shared_ptr<const BoundCall> bound;
  uint64_t sequence = 0;  // from 1
  std::optional<Effort> effort;
  bool keepsMagnitude = false;
  const reference::Program* program = nullptr;  // as the device sees it
  uint64_t memory = 0, arenaEnd = 0;            // for a recomputation
  uint32_t copied = 0;                          // a bit for each overwritten input that is kept there

  [[nodiscard]] uint32_t lostInputs() const { return bound->toKeep & ~copied; }
  [[nodiscard]] bool canShareLaunch() const {
    return !effort && bound->buffers.size() <= reference::PairedRun::buffers;
  }
};

/// Never destroyed: its results are read until the process ends.
class Workplace {
 public:
  /// For this thread's context. It loads libraries, so no lock may be held.
  Workplace();

  /// Empty if it can be used.
  [[nodiscard]] std::string_view whyUnusable() const { return isHalfLaunched_ ? refusedLaunch : whyUnusable_; }
  [[nodiscard]] const std::string& gpu() const { return gpu_; }

  // These four need one lock, and take jobs in order.
  /// Every job before `oldest` has been released.
  void placeProgram(Job& job, uint64_t oldest);
  /// Returns false if there is no room for a recomputation now.
  bool reserveMemory(Job& job);
  void release(const Job& job) { released_ = std::max(released_, job.arenaEnd); }
  /// Whether a recomputation of that call is likely to find room.
  [[nodiscard]] bool hasRoomFor(const BoundCall& bound) const;

  // On the call's stream, before and after it. They return false if the driver refuses.
  [[nodiscard]] static bool keepInputs(const Job& job);
  [[nodiscard]] bool launch(const Job& job);
  /// For two jobs on one stream that `canShareLaunch`.
  [[nodiscard]] bool launch(const Job& first, const Job& second) const;

  /// Of its copy, if the call has overwritten that buffer.
  [[nodiscard]] static uint64_t addressOfInput(const Job& job, size_t place);
  [[nodiscard]] reference::Notice noticeOf(const Job& job) const;
  /// The largest finite magnitude in its first output, once it has a notice, if the job keeps that.
  [[nodiscard]] float largestOf(const Job& job) const;
  [[nodiscard]] const reference::Outcome& outcomeOf(const Job& job) const;

 private:
  static constexpr size_t programSlots = 256;

  struct HostMemory;
  struct DeviceMemory;
  struct ProgramSlot {
    uint64_t configuration = 0, lastJob = 0;
  };

  std::string_view prepare();
  [[nodiscard]] reference::Run runFor(const Job& job) const;
  [[nodiscard]] reference::Count teamsToScan(const reference::Run& run) const;
  [[nodiscard]] bool launchStages(const Job& job, reference::Run& run) const;

  std::string_view whyUnusable_;
  std::atomic<bool> isHalfLaunched_{false};  // a job's outcome is then never cleared for the next
  std::string gpu_;
  CUfunction scan_ = nullptr, shortScan_ = nullptr, twoScans_ = nullptr, align_ = nullptr, recur_ = nullptr,
             stages_ = nullptr, compare_ = nullptr;
  int multiprocessors_ = 1;
  HostMemory *host_ = nullptr, *hostOnDevice_ = nullptr;
  DeviceMemory* device_ = nullptr;
  std::array<ProgramSlot, programSlots> slots_{};
  uint64_t reserved_ = 0, released_ = 0;  // bytes of the arena, which is a ring
};

}  // namespace cudnncheck::verify
