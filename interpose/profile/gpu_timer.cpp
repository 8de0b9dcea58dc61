#include "interpose/profile/gpu_timer.h"

#include "interpose/device/device_calls.h"
#include "interpose/device/kernel_module.h"
#include "interpose/facts/driver.h"
#include "worker/gpu_argument.h"

namespace cudnncheck {
namespace {

constexpr KernelFile stampKernelFiles[] = {
#include "stamp_kernels.inc"
};
constexpr double nanosecond = 1e-9;

TimedGpu describeGpu() {
  const DeviceCalls& calls = DeviceCalls::get();
  CUdevice device = 0;
  std::array<char, 96> name{};
  calls.currentDevice(&device);
  calls.deviceName(name.data(), static_cast<int>(name.size()), device);
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    return calls.deviceAttribute(&value, which, device), value;
  };
  constexpr double kilo = 1e3, bytesForEachBitAndClock = 2.0 / 8;
  return {name.data(),
          gpuArgument(Driver::get()->uuidOf(device).value_or(CUuuid{})),
          Driver::get()->capabilityOf(device),
          attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          kilo * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
          kilo * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * bytesForEachBitAndClock *
              attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)};
}

}  // namespace

[[gnu::cold, gnu::noinline]] GpuTimer::GpuTimer() : gpu_(describeGpu()) {
  const BesideCaptures besideCaptures;
  const DeviceCalls& calls = DeviceCalls::get();
  CUmodule module = loadKernels(stampKernelFiles);
  if (module && calls.findKernel(&start_, module, "cudnncheck_start") == CUDA_SUCCESS &&
      calls.findKernel(&empty_, module, "cudnncheck_empty") == CUDA_SUCCESS &&
      calls.findKernel(&end_, module, "cudnncheck_end") == CUDA_SUCCESS)
    stamps_ = static_cast<Stamps*>(calls.pinNewPages(mostSlots * sizeof(Stamps), stampsOnDevice_));
}

GpuTimer::Slot* GpuTimer::reserve(std::optional<ProfileBuilder::Sample> sample) {
  if (next_ - oldest_ == mostSlots) return nullptr;
  const size_t place = next_++ % mostSlots;
  Slot& slot = slots_[place];
  slot.stamps = &(stamps_[place] = {});
  slot.onDevice = stampsOnDevice_ + place * sizeof(Stamps);
  slot.sample = sample;
  slot.isLost = false;
  return &slot;
}

bool GpuTimer::launch(CUfunction kernel, Slot& slot, CUstream stream, uint64_t patience) const {
  std::array<void*, 2> parameters{&slot.onDevice, &patience};
  return DeviceCalls::get().launch(kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, parameters.data(), nullptr) ==
         CUDA_SUCCESS;
}

void GpuTimer::start(Slot& slot, CUstream stream, double patience) const {
  if (!launch(start_, slot, stream, static_cast<uint64_t>(patience / nanosecond))) slot.stamps->wait = Stamps::GaveUp;
}

void GpuTimer::end(Slot& slot, CUstream stream, double moment) const {
  slot.returnedAt = moment;
  if (!launch(end_, slot, stream, 0)) slot.isLost = true;
  __atomic_store_n(&slot.stamps->hasReturned, 1, __ATOMIC_RELEASE);
}

void GpuTimer::read(const Slot& slot, ProfileBuilder& builder) {
  const volatile Stamps& stamps = *slot.stamps;
  if (slot.isLost || stamps.wait == Stamps::GaveUp) return;
  if (origin_ == 0) origin_ = stamps.start;
  const double start = static_cast<double>(static_cast<int64_t>(stamps.start - origin_)) * nanosecond;
  const double seconds = static_cast<double>(stamps.end - stamps.start) * nanosecond, offset = start - slot.returnedAt;
  // A GPU that has waited starts as the call returns, which ties the two clocks together.
  if (!clockOffset_ || stamps.wait == Stamps::Short || offset < *clockOffset_) clockOffset_ = offset;
  constexpr double emptyKernel = 1e-6;
  if (!slot.sample)
    ownSeconds_ = std::min(ownSeconds_.value_or(seconds), seconds);
  else
    builder.addGpuTime(*slot.sample, start - *clockOffset_,
                       std::max(seconds - ownSeconds_.value_or(0), 0.0) + emptyKernel, stamps.wait == Stamps::None);
}

void GpuTimer::collect(ProfileBuilder& builder) {
  for (; oldest_ != next_; ++oldest_) {
    const Slot& slot = slots_[oldest_ % mostSlots];
    const auto hasCome = [](const volatile auto& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE) != 0; };
    if (!hasCome(slot.stamps->hasReturned) || (!hasCome(slot.stamps->end) && !slot.isLost)) return;
    read(slot, builder);
  }
}

}  // namespace cudnncheck
