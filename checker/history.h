// What earlier calls have left behind for later ones: answers to queries, and forward passes. Thread-safe and bounded.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "checker/model/flat_table.h"
#include "checker/model/locks.h"
#include "checker/model/settings.h"
#include "checker/verdict.h"

namespace cudnncheck {

/// A normalization's forward pass. Frameworks make too many for a copy of each call.
struct NormPass {
  const Function* function = nullptr;
  Site site = 0;
  uint64_t scale = 0, variance = 0;  // addresses
  uint64_t allocation = 0;           // of the mean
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
  PastCall backwardData;  // null until one has run on it
};

/// A size or an offset in an RNN's weight space, and the network that it was taken for.
struct WeightQuery {
  const Function* function = nullptr;
  Site site = 0;
  Rnn rnn;
  uint64_t descriptor = 0;  // its serial
  bool isOffset = false;
  uint64_t value = 0;  // the size, or the base address of the offset
  PastCall example;
};

struct AlgorithmSearch {
  PastCall call;
  bool hadTheseDescriptors = false;
};

class History {
 public:
  using Recording = void (History::*)(const Call&, Verdict&);

  /// What to call once such a function has returned; null if it leaves nothing.
  static Recording recordingFor(const Function& function);

  /// The parts of the history that a thread has read or changed, and how they were before.
  struct Reads {
    uint64_t parts = 0;      // a bit for each
    uint32_t revisions = 0;  // their sum
  };
  /// This thread's, since it last asked.
  static Reads takeReads();
  /// Whether the same reads would give the same answers, and the same recordings change nothing.
  [[nodiscard]] bool isUnchanged(Reads reads) const {
    for (; reads.parts != 0; reads.parts &= reads.parts - 1)
      reads.revisions -= revisions_[static_cast<size_t>(std::countr_zero(reads.parts))].load(std::memory_order_relaxed);
    return reads.revisions == 0;
  }

  // A forward pass is found by a buffer's address, unless that has been freed and allocated again since.
  /// By the mean that it saved, or in inference was given.
  [[nodiscard]] std::optional<NormPass> normPass(const Argument& mean) const;
  /// The same as a call, of which only the settings and the three buffers that link the passes are its own.
  [[nodiscard]] PastCall normCall(const Call& backward, Name mean) const;
  [[nodiscard]] Trail trail(const Argument& buffer) const;
  /// A call of the size argument's query that gave this very size: the first from the latest site that got it.
  [[nodiscard]] PastCall queryThatGave(const Param& size, int64_t bytes) const;
  /// The search for this convolution's very descriptors, or else the latest one for its layer that put its algorithm
  /// first.
  [[nodiscard]] AlgorithmSearch algorithmSearch(const Call& call, uint64_t convolution) const;
  [[nodiscard]] std::vector<WeightQuery> weightQueries() const;

 private:
  struct NormEntry {
    uint64_t key = 0;
    NormPass pass;
    PastCall example;

    [[nodiscard]] bool isAbout(const Argument& mean) const {
      return pass.function && !mean.memory.replaces(pass.allocation);
    }
  };
  struct TrailEntry {
    uint64_t key = 0;
    uint64_t allocation = 0;
    uint64_t configuration = 0;
    Trail trail;
  };
  /// By the address of a buffer, so that threads seldom share a lock.
  struct alignas(64) Shard {
    SpinLock lock;
    FlatTable<NormEntry> normPasses;
    FlatTable<TrailEntry> trails;
  };

  /// Locks one part: a shard, or the rest. All access goes through it, so that no read goes unnoticed.
  class Access;
  static constexpr size_t shardCount = 63;

  void recordNormPass(const Call& call, Verdict& verdict);
  void recordForward(const Call& call, Verdict& verdict);
  void recordBackwardData(const Call& call, Verdict& verdict);
  void recordSizes(const Call& call, Verdict& verdict);
  void recordSearch(const Call& call, Verdict& verdict);
  void recordWeightQuery(const Call& call, Verdict& verdict);

  mutable std::array<std::atomic<uint32_t>, shardCount + 1> revisions_{};
  mutable std::array<Shard, shardCount + 1> shards_;  // of the last, only the lock is used: for the rest

  std::unordered_map<uint64_t, PastCall> sizes_;  // by the result and its value
  std::unordered_map<uint64_t, PastCall> searches_;
  std::unordered_map<uint64_t, PastCall> firstChoices_;
  std::vector<WeightQuery> weightQueries_;
  // Rules conclude from what was never asked, so these two are given up for good once they overflow.
  bool tooManySearches_ = false, tooManyNetworks_ = false;
};

}  // namespace cudnncheck
