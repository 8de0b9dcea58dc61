#include "checker/verify/observation.h"

namespace cudnncheck {

const ObservedTensor* Observation::wrongOutput() const {
  const ObservedTensor* most = nullptr;
  for (const ObservedTensor& tensor : tensors)
    if (tensor.isOutput && tensor.worst && tensor.wrong != 0 &&
        (!most || tensor.wrong * most->judged > most->wrong * tensor.judged))
      most = &tensor;
  return most;
}

Coverage& Coverage::operator+=(const Coverage& other) {
  scannedCalls += other.scannedCalls;
  recomputedCalls += other.recomputedCalls;
  recomputedConfigurations += other.recomputedConfigurations;
  for (const auto& [reason, count] : other.otherConfigurations) otherConfigurations[reason] += count;
  for (const auto& [reason, count] : other.unscannedCalls) unscannedCalls[reason] += count;
  closest = std::max(closest, other.closest);
  return *this;
}

}  // namespace cudnncheck
