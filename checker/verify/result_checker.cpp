#include "checker/verify/result_checker.h"

#include <cmath>

#include "checker/rules/verify/result_rules.h"

namespace cudnncheck {
namespace {

/// Far more calls than one training step makes.
constexpr uint64_t longestPause = 8192;

/// A mask holds minus infinity, and so may what is computed from one.
bool isSpoiled(const ObservedTensor& tensor) { return tensor.bad != tensor.negativeInfinite; }

/// A mask may also hold the lowest number of its type, and a sum with that is meant to become minus infinity.
bool isLikeMask(const ObservedTensor& tensor) {
  return !tensor.isOutput && tensor.largest > 0.99 * limitOf(tensor.type);
}

const ObservedTensor* badOutputOf(const Observation& seen) {
  for (const ObservedTensor& tensor : seen.tensors) {
    if (!tensor.isOutput || tensor.bad == 0) continue;
    if (!isSpoiled(tensor) && std::any_of(seen.tensors.begin(), seen.tensors.end(), isLikeMask)) continue;
    const auto& sample = tensor.atFirstBad;
    if (seen.isPadded && (!sample || std::isnan(sample->tolerance))) continue;
    if (isSpoiled(tensor) || (sample && std::isfinite(sample->expected) && !std::isnan(sample->tolerance)))
      return &tensor;
  }
  return nullptr;
}

const ObservedTensor* badInputOf(const Observation& seen) {
  const ObservedTensor* mask = nullptr;
  for (const ObservedTensor& tensor : seen.tensors) {
    if (!tensor.isOutput && isSpoiled(tensor)) return &tensor;
    if (!tensor.isOutput && tensor.bad != 0 && seen.operation.find("attention") == std::string::npos) mask = &tensor;
  }
  return mask;
}

bool mayBeScaled(const Observation& seen) { return seen.direction != Direction::Forward && seen.processUsesHalf; }

/// Engines differ in where they apply attention's scale, and so in which gradients overflow half on the way.
bool mayOverflowUnseen(const Observation& seen) {
  constexpr double large = 64;
  return mayBeScaled(seen) && std::any_of(seen.tensors.begin(), seen.tensors.end(), [](const ObservedTensor& tensor) {
           return tensor.type == DataType::Half && tensor.largest > large;
         });
}

bool hasUnseenInput(const Observation& seen) {
  return std::any_of(seen.tensors.begin(), seen.tensors.end(), [](const ObservedTensor& tensor) {
    return !tensor.isOutput && !tensor.isScanned && !isInteger(tensor.type) && !tensor.name.empty();
  });
}

}  // namespace

std::optional<Finding> ResultChecker::followNonFinite(const Observation& seen) {
  const ObservedTensor *output = badOutputOf(seen), *input = badInputOf(seen);
  if (!output) return std::nullopt;
  if (seen.sequence - std::exchange(lastSighting_, seen.sequence) > longestPause) spreading_ = Spreading::Nothing;
  const Spreading earlier = spreading_;
  const bool isExplained = output->atFirstBad && !std::isnan(output->atFirstBad->tolerance);
  const bool mayHaveArrived = input || (!isExplained && hasUnseenInput(seen));
  if (input && std::isfinite(input->badValue)) {
    spreading_ = Spreading::Reported;
    return reportNegativeVariance(seen, *input);
  }
  if (seen.followsFinding && (mayHaveArrived || !isExplained)) spreading_ = Spreading::Reported;
  if (spreading_ == Spreading::Reported && (mayHaveArrived || earlier != spreading_)) return std::nullopt;
  if (mayBeScaled(seen)) {
    if (earlier == Spreading::Nothing) spreading_ = Spreading::ScaledGradient, scaledAt_ = seen.path;
    return earlier == Spreading::Nothing ? std::optional(noteScaledGradient(seen, *output)) : std::nullopt;
  }
  spreading_ = Spreading::Reported;
  if (input) return reportArrival(seen, *input, earlier == Spreading::ScaledGradient ? scaledAt_ : 0);
  return reportNonFinite(seen, *output, mayHaveArrived);
}

std::vector<Finding> ResultChecker::observe(const Observation& seen, const std::function<std::string(Site)>& layerAt) {
  std::optional<Finding> finding;
  std::unique_lock lock(mutex_);
  const auto invalid = std::find_if(seen.tensors.begin(), seen.tensors.end(), [](const ObservedTensor& tensor) {
    return !tensor.isOutput && tensor.wrong != 0 && tensor.worst;
  });
  const ObservedTensor* wrong = seen.wrongOutput();
  // Transforms and masks carry a NaN to elements that do not depend on it.
  const bool isExcused = wrong && !std::isfinite(wrong->worst->got) && (badInputOf(seen) || mayOverflowUnseen(seen));
  if (invalid != seen.tensors.end())
    finding = (isInteger(invalid->type) ? reportUnalignedLabels : reportOtherStatistics)(seen, *invalid);
  else if (wrong && !isExcused)
    finding = reportWrongResult(seen, *wrong);
  if (!finding)
    finding = followNonFinite(seen);
  else if (badOutputOf(seen))
    spreading_ = Spreading::Reported, lastSighting_ = seen.sequence;
  lock.unlock();
  if (!finding) return {};
  addCircumstances(seen, layerAt, *finding);
  return {std::move(*finding)};
}

}  // namespace cudnncheck
