// The order in which the configurations near a refused call or graph are tried.
#pragma once

#include <chrono>
#include <functional>

#include "checker/model/fix_candidates.h"
#include "checker/model/size_axes.h"

namespace cudnncheck {

struct Search {
  std::vector<Change> changes;
  size_t mostTogether;
  std::vector<SizeAxis> axes;
  std::chrono::steady_clock::time_point deadline;
  /// If cuDNN accepts these changes, the remedy gets their edits and whatever else they need.
  std::function<bool(const Candidate&, Remedy&)> dryRun;
};

/// For what has been refused as it is.
void findRemedy(const Search& search, Remedy& remedy);

}  // namespace cudnncheck
