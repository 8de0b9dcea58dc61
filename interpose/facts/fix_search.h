#pragma once

#include <chrono>
#include <map>

#include "checker/model/call.h"
#include "checker/model/locks.h"
#include "interpose/system/detached_process.h"

namespace cudnncheck {

/// Asks the installed cuDNN which configuration near a refused call it accepts. Another process does the asking: cuDNN
/// crashes on some configurations, and a dry run's capture would make the program's cudaDeviceSynchronize fail.
/// Thread-safe.
class FixSearch {
 public:
  struct Outcome {
    std::shared_ptr<const Remedy> remedy;  // null if there was no search
    std::string caveat;                    // why not, where one was due
  };

  /// If searches will come in bursts, the process stays for the next one. Else its memory is free again on return.
  FixSearch(std::chrono::seconds budget, bool expectsBursts) : left_(budget), expectsBursts_(expectsBursts) {}

  Outcome remedyFor(const Call& call);
  /// The driver may be gone by now, if the process is ending.
  Outcome remedyFor(const Graph& graph, int64_t version, bool hadPlan);
  /// While the driver can still be asked about the GPU on which a handle has been created.
  void noteGpu(int32_t device);

 private:
  using Clock = std::chrono::steady_clock;

  Outcome remedyFor(const Call& call, uint64_t configuration, int32_t device);
  /// Throws std::runtime_error with the reason.
  Remedy search(const Call& call, const std::string& gpu, int64_t freeBytes);
  void dismissSearcher();

  Mutex mutex_, gpusMutex_;  // the first is held for a whole search
  Clock::duration left_;
  bool expectsBursts_;
  std::map<uint64_t, std::shared_ptr<const Remedy>> known_;
  std::map<int32_t, std::string> gpus_;  // by device
  std::optional<DetachedProcess> searcher_;
  std::pair<std::string, int64_t> searchersGpuAndVersion_;
  Clock::time_point lastAnswer_;
};

}  // namespace cudnncheck
