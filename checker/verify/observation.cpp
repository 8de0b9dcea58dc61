#include "checker/verify/observation.h"

#include <cmath>

namespace cudnncheck {

bool Recomputed::isLike(double again) const {
  return std::isfinite(got) ? std::fabs(again - got) <= tolerance : !std::isfinite(again);
}

bool Recomputed::isRight(double value) const { return std::fabs(value - expected) <= tolerance; }

void Magnitudes::add(uint64_t run, double largest) {
  constexpr size_t mostPoints = 64;
  for (; (run - 1) / runsPerPoint >= mostPoints; runsPerPoint *= 2) {
    points.resize(mostPoints);
    for (size_t place = 0; place < mostPoints / 2; ++place)
      points[place] = std::max(points[2 * place], points[2 * place + 1]);
    points.resize(mostPoints / 2);
  }
  const size_t place = (run - 1) / runsPerPoint;
  points.resize(std::max(points.size(), place + 1));
  points[place] = std::max(points[place], largest);
}

double Magnitudes::largest() const { return points.empty() ? 0 : *std::max_element(points.begin(), points.end()); }
double Magnitudes::shareOfLimit() const { return largest() / limitOf(type); }

double limitOf(DataType type) {
  switch (type) {
    case DataType::Half: return 65504;
    case DataType::BFloat16: return 3.38953e38;
    case DataType::Double: return 1.79769e308;
    default: return 3.40282e38;
  }
}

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
  magnitudes.insert(magnitudes.end(), other.magnitudes.begin(), other.magnitudes.end());
  closest = std::max(closest, other.closest);
  return *this;
}

}  // namespace cudnncheck
