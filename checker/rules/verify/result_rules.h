// The rules that need the option verify. ResultChecker decides which one applies.
#pragma once

#include <functional>

#include "checker/finding.h"
#include "checker/verify/observation.h"

namespace cudnncheck {

Finding reportWrongResult(const Observation& seen, const ObservedTensor& output);
Finding reportOtherStatistics(const Observation& seen, const ObservedTensor& statistics);
Finding reportUnalignedLabels(const Observation& seen, const ObservedTensor& lengths);
Finding reportNegativeVariance(const Observation& seen, const ObservedTensor& variance);
/// `scaledAt` is where a gradient has overflowed before, or 0.
Finding reportArrival(const Observation& seen, const ObservedTensor& input, Site scaledAt);
Finding reportNonFinite(const Observation& seen, const ObservedTensor& output, bool mayHaveArrived);
Finding noteScaledGradient(const Observation& seen, const ObservedTensor& output);

/// The module, the run, and how large the inputs are.
void addCircumstances(const Observation& seen, const std::function<std::string(Site)>& layerAt, Finding& finding);

}  // namespace cudnncheck
