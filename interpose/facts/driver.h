// Questions to the CUDA driver. None of them synchronises, creates a context or disturbs a stream capture.
#pragma once

#include <cuda.h>

#include <optional>

#include "checker/model/call.h"

namespace cudnncheck {

/// "an illegal address", for a status that a faulting kernel leaves behind; else empty.
std::string_view faultName(int status);

class Driver {
 public:
  /// Null until the program has loaded and initialised the driver itself.
  static const Driver* get();

  /// -1 if there are several, and this thread has no context.
  [[nodiscard]] int32_t currentDevice() const { return hasOneDevice_ ? 0 : askCurrentDevice(); }
  [[nodiscard]] int32_t deviceOf(uint64_t stream) const;
  [[nodiscard]] bool readsHostMemory(int32_t device) const;
  /// True also when that cannot be told.
  [[nodiscard]] bool mayBeCapturing(uint64_t stream) const;
  /// What every call in this thread's context now fails with, or 0.
  [[nodiscard]] int contextStatus() const;
  /// Of the GPU of this thread's context; -1 if it has none.
  [[nodiscard]] int64_t freeBytes() const;
  /// 90 for 9.0; 0 if it is not known.
  [[nodiscard]] int64_t capabilityOf(int32_t device) const;
  /// The same in every process, whichever GPUs are visible to it.
  [[nodiscard]] std::optional<CUuuid> uuidOf(int32_t device) const;
  /// Place::Unknown if it is no allocation of the driver's, and nothing if the driver cannot answer.
  [[nodiscard]] std::optional<Memory> locate(uint64_t address, int64_t wanted, int32_t currentDevice) const;

 private:
  struct Attributes;

  Driver() = default;
  bool load();
  [[nodiscard]] int32_t askCurrentDevice() const;
  [[nodiscard]] std::optional<Attributes> attributesOf(uint64_t address) const;
  [[nodiscard]] int64_t mappedRoom(uint64_t address, int64_t wanted, Attributes attributes) const;

  bool hasOneDevice_ = false;
  std::vector<int64_t> capabilities_;
  decltype(&cuPointerGetAttributes) pointerAttributes_ = nullptr;
  decltype(&cuPointerGetAttribute) pointerAttribute_ = nullptr;
  decltype(&cuCtxGetDevice) contextDevice_ = nullptr;
  decltype(&cuCtxPushCurrent) pushContext_ = nullptr;
  decltype(&cuCtxPopCurrent) popContext_ = nullptr;
  decltype(&cuStreamGetCtx) streamContext_ = nullptr;
  decltype(&cuStreamIsCapturing) isCapturing_ = nullptr;
  decltype(&cuMemGetInfo) memoryInfo_ = nullptr;
  decltype(&cuDeviceGetUuid_v2) deviceUuid_ = nullptr;
  std::vector<bool> pageableAccess_;  // for each device
};

}  // namespace cudnncheck
