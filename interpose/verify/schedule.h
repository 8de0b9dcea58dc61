// Which calls are recomputed, and with how many samples. Every call is scanned.
#pragma once

#include "interpose/verify/configuration.h"

namespace cudnncheck::verify {

using Clock = std::chrono::steady_clock;

/// How a call is recomputed.
struct Effort {
  static constexpr reference::Count mostCells = 1 << 20;

  std::array<reference::Count, reference::mostChecks> groups{};
  uint64_t cells = 0;
  double seconds = 0;      // of the GPU's time, as a guess
  bool isAwaited = false;  // so that the call can be run again while its inputs are there
};

/// Not thread-safe.
class Schedule {
 public:
  explicit Schedule(bool recomputesAll) : recomputesAll_(recomputesAll) {}

  /// Nothing if this call is only scanned.
  std::optional<Effort> effortFor(const Configuration& configuration);
  /// The host has waited for a result.
  void charge(Clock::duration wait) { forFirstRuns_ -= std::chrono::duration<double>(wait).count(); }

 private:
  static constexpr double mostForFirstRuns = 5, mostForSampling = 0.001;

  void earn();

  bool recomputesAll_;
  double forFirstRuns_ = mostForFirstRuns, forSampling_ = 0;  // seconds that may be spent
  Clock::time_point earnedAt_ = Clock::now();
  uint64_t calls_ = 0, latest_ = 0, inARow_ = 0;
};

}  // namespace cudnncheck::verify
