// All that the option deep remembers. Bounded, and not thread-safe.
#pragma once

#include <deque>
#include <unordered_set>

#include "checker/deep/allocations.h"
#include "checker/deep/ordering.h"
#include "checker/deep/uses.h"
#include "checker/finding.h"
#include "checker/model/owned_call.h"

namespace cudnncheck {

/// A use of memory by work on a stream.
struct Touch {
  uint64_t address = 0;
  Tensor layout;
  bool isWrite = false;
  const Function* function = nullptr;  // of cuDNN or cuBLAS; null for the program's own work
  BufferName buffer;                   // of that function
  std::string ownWork;                 // the name of a kernel, or of the driver's function
  std::optional<uint32_t> parameter;   // of a kernel
  uint64_t stream = 0;
  Site site = 0;
  Moment moment;
};

struct Race {
  Touch earlier, later;
};

struct CapturedBuffer {
  const Function* function = nullptr;
  std::string argument;
  Site site = 0;
  Allocation allocation;  // as it was then
};

/// What a forward pass has left at an address.
struct SavedBuffer {
  const Function* function = nullptr;
  Site site = 0;
  int64_t bytes = 0;
  uint64_t checksum = 0;
};

struct PendingKernel {
  std::string name;
  uint64_t stream = 0;
  Site site = 0;
};

/// A call whose outputs are scanned while the program goes on.
struct LateCall {
  uint32_t thread = 0;
  std::optional<PendingKernel> work;  // which is not among the pending kernels
  bool followsNonFinite = false;
  std::shared_ptr<OwnedCall> call;  // once it has returned
  std::vector<Finding> findings;    // that it drew then
};

class DeviceState {
 public:
  Ordering ordering;
  Allocations allocations;
  std::deque<PendingKernel> pendingKernels;  // launched, and not yet seen to have finished
  LateCall late;                             // the latest
  bool hasFaulted = false;
  bool hasMadeNonFinite = false;

  /// Returns the first race of the event's work with a library's.
  std::optional<Race> apply(const Event& event);
  /// Before it is forwarded. Returns the first race: those of its other buffers have the same cure.
  std::optional<Race> enqueue(const Call& call, std::span<const BufferUse> uses);
  /// After it has returned.
  void complete(const Call& call, std::span<const BufferUse> uses);

  /// The stream has not got past the late call, so nothing behind that can have faulted.
  void stopAtLateCall(uint64_t stream);
  /// The stream's latest work has drawn an error, and may well fault.
  void suspect(uint64_t stream);
  /// Whether such work has not been seen to end well, so that a fault would be no news.
  [[nodiscard]] bool expectsFault() const;

  [[nodiscard]] std::span<const CapturedBuffer> buffersOfGraph(uint64_t graph) const;
  /// Null unless the address had one, and now holds what no forward pass has left anywhere.
  [[nodiscard]] const SavedBuffer* changedSinceSaved(const BufferUse& use) const;

 private:
  std::optional<Race> add(Touch&& touch);
  std::optional<Race> applyWork(const Event& event);
  void applyToGraphs(const Event& event);
  void beginScan(const Event& event);
  void forgetPendingOn(uint64_t stream);

  std::vector<std::deque<Touch>> touches_;                              // by lane, oldest first
  std::unordered_map<uint64_t, std::vector<CapturedBuffer>> captured_;  // by capture, graph or executable graph
  std::unordered_map<uint64_t, SavedBuffer> savedBuffers_;
  std::unordered_set<uint64_t> checksums_;
  std::unordered_map<uint64_t, Moment> suspects_;  // by stream
  bool hasCapturedSuspect_ = false;
};

}  // namespace cudnncheck
