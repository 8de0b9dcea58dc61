// Says what an observation means. A NaN is reported where it starts, and not where it spreads.
#pragma once

#include <functional>

#include "checker/finding.h"
#include "checker/model/locks.h"
#include "checker/verify/observation.h"

namespace cudnncheck {

/// Thread-safe. It takes observations in the order of their calls.
class ResultChecker {
 public:
  /// `layerAt` gives the module that a path runs, or nothing.
  std::vector<Finding> observe(const Observation& seen, const std::function<std::string(Site)>& layerAt);

 private:
  enum class Spreading : uint8_t { Nothing, ScaledGradient, Reported };

  std::optional<Finding> followNonFinite(const Observation& seen);

  Mutex mutex_;
  Spreading spreading_ = Spreading::Nothing;
  uint64_t lastSighting_ = 0;
  Site scaledAt_ = 0;
};

}  // namespace cudnncheck
