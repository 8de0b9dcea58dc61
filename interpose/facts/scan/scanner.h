// Counts the NaNs and infinities of device buffers, and sums them up, with a kernel of our own.
#pragma once

#include <cuda.h>

#include <atomic>
#include <map>

#include "checker/deep/uses.h"
#include "checker/model/locks.h"
#include "interpose/facts/scan/scan_kernel.h"

namespace cudnncheck {

class Scanner {
 public:
  struct Request {
    const BufferUse* use;
    Scan* result;
    bool countsNonFinite;
  };

  /// Scans behind the work on the stream, and waits for that. Returns the driver's status.
  int run(uint64_t stream, std::span<const Request> requests);
  /// Likewise. Empty if that fails.
  static std::vector<int64_t> readIntegers(uint64_t stream, uint64_t address, CType type, int64_t count);
  /// Whether a scan was left out because the kernel could not be loaded.
  [[nodiscard]] bool lacksKernel() const { return lacksKernel_; }
  /// After a context was destroyed.
  void forgetContexts();
  /// A call of the driver that does nothing.
  static void ping();
  static constexpr std::string_view pinged = "cuCtxGetLimit";

 private:
  struct Place {
    CUfunction kernel = nullptr;
    ScanSums* sums = nullptr;  // pinned, so that no copy has to fetch them
  };

  Place placeInThisContext();

  std::atomic<bool> lacksKernel_{false};
  Mutex mutex_;
  std::map<CUcontext, Place> places_;
};

}  // namespace cudnncheck
