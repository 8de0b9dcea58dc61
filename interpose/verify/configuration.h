// One set of settings of one function, and one call with them, as the option verify needs them.
#pragma once

#include <chrono>

#include "checker/verdict.h"
#include "interpose/facts/stacks/symbolizer.h"
#include "reference/reference.h"

namespace cudnncheck::verify {

struct Configuration {
  reference::Reference reference;
  const Function* function = nullptr;
  uint64_t number = 0;       // from 1
  uint64_t fingerprint = 0;  // the same for every plan of one graph
  int64_t version = 0, engine = -1;
  std::shared_ptr<Verdict> verdict;  // which keeps the values in its key alive

  // Under the Verifier's lock.
  uint32_t recomputations = 0;  // that were started
  bool isCounted = false, isRecomputed = false;
  std::string_view whyNotRecomputed;
};

/// It holds for every repeat of the call too.
struct BoundCall {
  std::shared_ptr<Configuration> configuration;  // null if it has none
  std::string_view whySkipped;
  Site site = 0;
  uint64_t stream = 0;
  std::vector<reference::Buffer> buffers;  // as in the reference
  std::array<double, reference::mostScalars> scalars{};
  uint32_t toKeep = 0;  // a bit for each input that shares memory with an output, or is our own
  bool isOfPyTorch = false, drewFinding = false;
  mutable LatestRun latestRun;  // only the thread that made the call repeats it
};

inline uint64_t bytesOf(const BoundCall& bound, size_t place) {
  const DataType type = bound.configuration->reference.buffers[place].layout.type;
  return static_cast<uint64_t>(bound.buffers[place].span * elementBytes(type));
}

inline bool overlaps(const BoundCall& bound, size_t place, uint64_t start, uint64_t bytes) {
  const uint64_t address = bound.buffers[place].address;
  return address < start + bytes && start < address + bytesOf(bound, place);
}

}  // namespace cudnncheck::verify
