// Times calls on one CUDA context. CUDA's events could not be read once the program has ended or has reset the GPU, so
// kernels of ours write the GPU's clock into pinned memory instead.
#pragma once

#include <cuda.h>

#include <atomic>

#include "checker/profile/profile_builder.h"
#include "interpose/profile/stamp_kernels.h"

namespace cudnncheck {

/// `reserve` and `collect` need the caller's lock. The rest may call the driver, and must be without it.
class GpuTimer {
 public:
  struct Slot {
    volatile Stamps* stamps = nullptr;
    CUdeviceptr onDevice = 0;
    std::optional<ProfileBuilder::Sample> sample;  // nothing if it times the empty kernel
    double returnedAt = 0;
    std::atomic<bool> isLost{false};
  };

  /// For this thread's context.
  GpuTimer();

  [[nodiscard]] bool isUsable() const { return stamps_ != nullptr; }
  [[nodiscard]] const TimedGpu& gpu() const { return gpu_; }
  /// Whether a slot with no sample should come first.
  [[nodiscard]] bool needsCalibration() const { return next_ < 2 * calibrations; }

  /// Null if too many results are still to come.
  Slot* reserve(std::optional<ProfileBuilder::Sample> sample);
  void start(Slot& slot, CUstream stream, double patience) const;
  /// In place of a call, to learn how long the GPU takes to get to a first kernel and away from a last one.
  void launchEmptyKernel(Slot& slot, CUstream stream) const { launch(empty_, slot, stream, 0); }
  void end(Slot& slot, CUstream stream, double moment) const;
  /// Gives the builder the times that have come.
  void collect(ProfileBuilder& builder);

 private:
  static constexpr size_t mostSlots = 2048, calibrations = 8;

  bool launch(CUfunction kernel, Slot& slot, CUstream stream, uint64_t patience) const;
  void read(const Slot& slot, ProfileBuilder& builder);

  TimedGpu gpu_;
  CUfunction start_ = nullptr, empty_ = nullptr, end_ = nullptr;
  Stamps* stamps_ = nullptr;
  CUdeviceptr stampsOnDevice_ = 0;
  std::array<Slot, mostSlots> slots_;
  uint64_t oldest_ = 0, next_ = 0;
  uint64_t origin_ = 0;  // the first stamp
  std::optional<double> ownSeconds_, clockOffset_;
};

}  // namespace cudnncheck
