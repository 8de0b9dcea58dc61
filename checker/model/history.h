// What earlier calls have left behind for later ones: answers to queries, and forward passes. Thread-safe and bounded.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "checker/model/call.h"

namespace cudnncheck {

using PastCall = std::shared_ptr<const CallCopy>;

/// A normalization's forward pass. Frameworks make too many for a copy of each call.
struct NormPass {
  const Function* function = nullptr;
  Site site = 0;
  uint64_t scale = 0, variance = 0;  // addresses
  int64_t mode = 0;
  FusedOps ops = FusedOps::None;
  double epsilon = 0;
  DataType type{};
  Dims dims;

  bool operator==(const NormPass&) const = default;
};

/// The latest forward pass that wrote an output or a reserve space.
struct Trail {
  PastCall forward;
  bool backwardDataRan = false;
};

/// A size or an offset in an RNN's weight space, and the network that it was taken for.
struct WeightQuery {
  const Function* function = nullptr;
  Site site = 0;
  Rnn rnn;
  uint64_t descriptor = 0;  // its serial
  bool isOffset = false;
  uint64_t value = 0;  // the size, or the base address of the offset
};

class History {
 public:
  using Recording = void (History::*)(const Call&);
  /// What to call once such a function has returned; null if it leaves nothing.
  static Recording recordingFor(const Function& function);

  /// By the address of the mean that it saved, or in inference was given.
  [[nodiscard]] std::optional<NormPass> normPass(uint64_t mean) const;
  void setNormPass(uint64_t mean, const NormPass& pass);
  [[nodiscard]] Trail trail(uint64_t address) const;
  /// For a forward pass that was made again just as it was. `revision` is the caller's, and spares the lock while no
  /// trail changes.
  void repeatForward(const PastCall& forward, uint64_t& revision);
  /// The latest call of the size argument's query that gave this very size.
  [[nodiscard]] PastCall queryThatGave(const Param& size, int64_t bytes) const;
  [[nodiscard]] bool hasAnswer(const Param& answer, int64_t bytes, Site site) const;
  /// The search for this convolution's very descriptors, or else the latest one that put its algorithm first.
  [[nodiscard]] PastCall algorithmSearch(const Call& call) const;
  [[nodiscard]] std::vector<WeightQuery> weightQueries() const;

 private:
  void recordNormPass(const Call& call);
  void recordForward(const Call& call);
  void recordBackwardData(const Call& call);
  void recordSizes(const Call& call);
  void recordSearch(const Call& call);
  void recordWeightQuery(const Call& call);

  mutable SpinLock lock_;
  std::unordered_map<uint64_t, NormPass> normPasses_;
  std::unordered_map<uint64_t, Trail> trails_;
  alignas(64) std::atomic<uint64_t> trailRevision_{1};
  alignas(64) std::unordered_map<uint64_t, PastCall> sizes_;  // by the result and its value
  std::unordered_map<uint64_t, PastCall> searches_;
  std::map<std::pair<Pass, int64_t>, PastCall> firstChoices_;
  std::vector<WeightQuery> weightQueries_;
  // Rules conclude from what was never asked, so these two are given up for good once they overflow.
  bool tooManySearches_ = false, tooManyNetworks_ = false;
};

/// Whether two convolution calls have the same descriptors, whatever their math types.
bool haveSameConvolution(const Call& a, const Call& b);
/// Whether an RNN call is a forward pass that keeps nothing for a backward one.
bool isInference(const Call& call);

}  // namespace cudnncheck
