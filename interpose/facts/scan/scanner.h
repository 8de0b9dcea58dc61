// Counts the NaNs and infinities of device buffers, and sums them up, with a kernel of our own.
#pragma once

#include <cuda.h>

#include <atomic>
#include <map>

#include "checker/deep/uses.h"
#include "checker/model/locks.h"
#include "checker/model/owned_call.h"
#include "interpose/facts/scan/scan_kernel.h"

namespace cudnncheck {

class Scanner {
 public:
  struct Request {
    const BufferUse* use;
    bool isAfter, countsNonFinite;
  };

  /// The results of one launch, which arrive in host memory that is never freed.
  struct Results {
    const volatile ScanSums* sums = nullptr;
    std::vector<PlacedScan> scans;

    /// Fills in those that have arrived, and returns whether that is all.
    bool poll();
    /// The same for a millisecond. After a fault they never arrive.
    bool await();
  };

  /// Scans behind the work on the call's stream, waits, and adds the results to the call. Returns the driver's status.
  int run(OwnedCall& call, std::span<const Request> requests);
  /// Does not wait. The results of the last such scan must have arrived. Nothing if it cannot be launched.
  std::optional<Results> start(const Call& call, std::span<const Request> requests);
  /// Waits as `run` does. Empty if that fails.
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
    ScanSums* sums = nullptr;  // pinned, so that no copy has to fetch them. The second half is for a late scan
    CUdeviceptr sumsOnDevice = 0;
  };

  Place placeInThisContext();
  static CUresult launch(const Place& place, const Call& call, std::span<const Request> requests, bool isLate,
                         Results& results);

  std::atomic<bool> lacksKernel_{false};
  Mutex mutex_;
  std::map<CUcontext, Place> places_;
};

}  // namespace cudnncheck
