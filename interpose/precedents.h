// Calls that the rules have passed. A training loop makes the same ones in every step, and if all that the rules could
// see is as it was, so is their answer. Thread-safe.
#pragma once

#include "checker/checker.h"
#include "interpose/wrapper.h"

namespace cudnncheck {

class Precedents {
 public:
  /// What is left to do once a call that has a precedent has returned.
  struct Match {
    Occupancy* entered = nullptr;  // null if there is no precedent
    uint8_t pointers = 0;
  };

  explicit Precedents(Checker& checker) : checker_(checker), entries_(capacity) {}

  /// Before forwarding. On a match, it does what the checker would have done before the call.
  Match match(const Function& function, const Word* arguments, const HandleUser& user);
  /// For a call that has succeeded, and drew no finding.
  void add(const Call& call);

 private:
  static constexpr size_t capacity = 2048;
  static constexpr size_t mostAllocations = 12;

  struct Allocation {
    uint64_t address = 0, id = 0;
    int64_t room = 0;
  };
  struct Precedent {
    uint64_t key = 0;
    Occupancy* occupancy = nullptr;
    uint64_t mean = 0;  // of a normalization, if it saves or is given one
    uint8_t pointers = 0, allocationCount = 0;
    NormPass pass;
    std::array<Allocation, mostAllocations> allocations;
  };
  struct Entry {
    SpinLock lock;
    Precedent precedent;
  };

  /// 0 for a call that can have no precedent.
  uint64_t keyOf(const Function& function, const Word* arguments, Site site, int32_t device);
  static bool describeMemory(const Call& call, Precedent& precedent);

  Checker& checker_;
  std::vector<Entry> entries_;  // by key
};

}  // namespace cudnncheck
