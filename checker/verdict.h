// What is kept of a call for the next one with the same settings from the same site.
#pragma once

#include <bitset>

#include "checker/model/flat_table.h"
#include "checker/model/owned_call.h"

namespace cudnncheck {

struct Verdict : std::enable_shared_from_this<Verdict> {
  /// A bit for each stage in which the checks on settings have found nothing.
  uint8_t quietStages = 0;
  bool isKept = false;
  bool hasReturned = false;  // a call with these settings has been through the whole pipeline

  // What `bind` has derived.
  DataType scalarType = DataType::Untyped;
  bool finalizesGraphOrPlan = false;
  bool runsPlan = false, runsPlanOnTrial = false, runsLoadedPlan = false, knowsAllTensors = false;
  uint64_t unusedArguments = 0;  // a bit for each
  const Graph* graph = nullptr;

  struct ForParam {
    const Value* value = nullptr;  // of an object
    int64_t bytes = -1;            // of a pointer
    ValueId nextValue = 0;         // of an object that the call has changed or made, when it went well
  };
  std::array<ForParam, maxParams> params;

  struct ForOperand {
    TensorUse use;
    bool used = true;
    int64_t bytes = -1;
  };
  std::vector<ForOperand> operands;

  uint64_t configuration = 0;  // its `configurationKey`, or its graph's fingerprint
  uint64_t convolution = 0;    // its `convolutionKey`, if it has one
  PastCall example;            // see `exampleOf`
  /// What cuDNN put into each descriptor that a query fills.
  std::vector<std::vector<int64_t>> filled;
  std::vector<ValueRef> held;  // what the pointers and ids above stand for

  /// Empty unless it is known.
  [[nodiscard]] Values filledInto(const Param& param) const {
    return param.index < filled.size() ? filled[param.index] : Values();
  }
};

/// A copy of a call that has returned. Those that succeed with one verdict share it, so only its settings, its site and
/// its thread are sure to be this call's.
inline PastCall exampleOf(const Call& call, Verdict& verdict) {
  if (call.failed()) return std::make_shared<OwnedCall>(call);
  return verdict.example ? verdict.example : verdict.example = std::make_shared<OwnedCall>(call);
}

/// Not thread-safe: each thread has its own. It starts afresh when it is full, and so lets go of old values.
class VerdictCache {
 public:
  static constexpr size_t usualCapacity = 4096;

  /// With room for 0 nothing is kept, and every check runs on every call.
  explicit VerdictCache(size_t capacity = usualCapacity) : capacity_(capacity) {}

  /// It stays valid until the next `add`.
  Verdict* find(uint64_t key) {
    const Entry* entry = entries_.find(key);
    return entry ? entry->verdict.get() : nullptr;
  }

  /// Returns whether it has kept it, which it does from the second time that a key comes.
  bool add(uint64_t key, std::shared_ptr<Verdict> verdict) {
    if (capacity_ == 0 || key == 0 || !wasOfferedBefore(key) || entries_.find(key)) return false;
    if (entries_.size() >= capacity_) entries_ = {};
    entries_.add(key).verdict = std::move(verdict);
    return true;
  }

 private:
  struct Entry {
    uint64_t key = 0;
    std::shared_ptr<Verdict> verdict;
  };

  /// A Bloom filter, so that shapes which never repeat do not churn the cache.
  bool wasOfferedBefore(uint64_t key) {
    const size_t first = key % offered_.size(), second = (key >> 32) % offered_.size();
    if (offered_[first] && offered_[second]) return true;
    if (++offers_ % (2 * usualCapacity) == 0) offered_.reset();
    offered_.set(first).set(second);
    return false;
  }

  FlatTable<Entry> entries_;
  size_t capacity_;
  size_t offers_ = 0;
  std::bitset<32 * usualCapacity> offered_;
};

}  // namespace cudnncheck
