#include "reference/dependencies.h"

#include <numeric>

#include "reference/device/interpreter.h"

namespace cudnncheck::reference {

std::optional<Dependencies> dependenciesOf(const Reference& reference, std::span<const Buffer> buffers,
                                           std::span<const double> scalars, size_t output, const Recomputed& element) {
  constexpr double mostInstructionsRun = 1e9;  // a few seconds
  // Their own kernels read the inputs.
  if (reference.alignment || reference.network) return std::nullopt;
  const auto program = std::make_unique<Program>(reference.compiled->program);
  Check& check = *std::ranges::find(program->checks, output, &Check::buffer);
  if (reference.compiled->workPerGroup.at(static_cast<size_t>(&check - program->checks)) > mostInstructionsRun)
    return std::nullopt;

  // The first pick of the first group is the place where a scan saw the first NaN.
  check.picks = 1;
  Outcome outcome{};
  outcome.scanned[output].firstBad =
      ~static_cast<Bits>(std::inner_product(element.index.begin(), element.index.end(), check.strides, Count{0}));
  Run run{.outcome = &outcome};
  std::ranges::copy(buffers, run.buffers);
  std::ranges::copy(scalars, run.scalars);

  Dependencies read;
  for (const Buffer& buffer : buffers) read.emplace_back(static_cast<size_t>(buffer.span));
  const auto note = [&](size_t buffer, Count offset) { read[buffer][static_cast<size_t>(offset)] = true; };
  std::vector<Cell> cells(static_cast<size_t>(check.cellsPerGroup));
  const Groups one{program.get(), cells.data(), 1};
  for (int stage = check.firstStage; stage <= check.lastStage; ++stage)
    runStage(run, one, program->stages[stage], {0, 1, 0, 1}, note);
  const double value = cellsOf(one, program->stages[check.lastStage], 0, 0)->value;
  return element.isRight(value) ? std::optional(std::move(read)) : std::nullopt;
}

}  // namespace cudnncheck::reference
