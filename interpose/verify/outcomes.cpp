#include "interpose/verify/outcomes.h"

#include <fmt/format.h>

#include "checker/report.h"
#include "reference/device/sampling.h"

namespace cudnncheck::verify {
namespace {

using reference::Count;

std::span<const reference::Check> checksOf(const Job& job) {
  const auto& compiled = job.bound->configuration->reference.compiled;
  if (!compiled) return {};
  return {compiled->program.checks, static_cast<size_t>(compiled->program.checkCount)};
}

Recomputed recomputedFrom(const reference::Sample& sample, int rank) {
  return {{sample.index, sample.index + rank}, sample.got, sample.expected, sample.tolerance};
}

ObservedTensor scannedTensor(const reference::BufferRole& role, const reference::Scanned& scanned) {
  const Tensor& layout = role.layout;
  ObservedTensor tensor{role.name,
                        role.label,
                        layout.type,
                        {layout.dims.begin(), layout.dims.end()},
                        role.buffer.isOutput,
                        role.buffer.isScanned,
                        scanned.bad,
                        scanned.negativeInfinite,
                        {},
                        scanned.badValue,
                        std::bit_cast<double>(scanned.largest)};
  const std::vector<Count> dims(layout.dims.begin(), layout.dims.end()),
      strides(layout.strides.begin(), layout.strides.end());
  const auto rank = static_cast<int>(dims.size());
  for (int axis = 0; scanned.bad != 0 && axis < rank; ++axis)
    tensor.firstBad.push_back(
        reference::indexAtOffset(dims.data(), strides.data(), rank, static_cast<Count>(~scanned.firstBad), axis));
  return tensor;
}

}  // namespace

OutcomeSummary summaryOf(const Job& job, const reference::Outcome& outcome) {
  OutcomeSummary summary;
  for (size_t place = 0; const reference::Buffer& buffer : job.bound->buffers)
    summary.hasBadOutput |= outcome.scanned[place++].bad != 0 && buffer.isOutput;
  for (const reference::Compared& compared : std::span(outcome.compared).first(checksOf(job).size())) {
    summary.hasWrongSample |= compared.wrong != 0;
    summary.hasJudgedSample |= compared.judged != 0;
    if (compared.wrong == 0)
      summary.closest =
          std::max<double>(summary.closest, std::bit_cast<float>(static_cast<uint32_t>(compared.worstKey >> 32)));
  }
  return summary;
}

Observation observationOf(const Job& job, const reference::Outcome& outcome) {
  const BoundCall& bound = *job.bound;
  const Configuration& configuration = *bound.configuration;
  Observation seen{
      .function = std::string(configuration.function->name),
      .operation = configuration.reference.operation,
      .library = fmt::format("{} {}", libraryName(configuration.function->api), versionName(configuration.version)),
      .site = bound.site,
      .sequence = job.sequence,
      .configuration = configuration.fingerprint,
      .isOfPyTorch = bound.isOfPyTorch,
      .isPadded = configuration.reference.isPadded,
      .engine = configuration.engine};
  for (size_t place = 0; const reference::BufferRole& role : configuration.reference.buffers) {
    seen.tensors.push_back(scannedTensor(role, outcome.scanned[place]));
    seen.tensors.back().isScanned &= (job.lostInputs() >> place++ & 1) == 0;
  }
  for (size_t place = 0; const reference::Check& check : checksOf(job)) {
    const reference::Compared& compared = outcome.compared[place++];
    ObservedTensor& tensor = seen.tensors[check.buffer];
    tensor.judged = compared.judged;
    tensor.wrong = compared.wrong;
    // A run that is only scanned leaves zeros here, unless it has recomputed its first bad element.
    if (tensor.bad != 0 && compared.atFirstBad.got != 0)
      tensor.atFirstBad = recomputedFrom(compared.atFirstBad, check.rank);
    if (compared.wrong == 0) continue;
    tensor.worst = recomputedFrom(compared.worst, check.rank);
    for (int axis = 0; axis < check.rank; ++axis) {
      tensor.lowestWrong.push_back(static_cast<int64_t>(~compared.lowest[axis]));
      tensor.highestWrong.push_back(static_cast<int64_t>(compared.highest[axis]));
    }
  }
  return seen;
}

}  // namespace cudnncheck::verify
