#include "interpose/verify/schedule.h"

#include "reference/device/sampling.h"

namespace cudnncheck::verify {
namespace {

using reference::Count;

struct Thoroughness {
  double instructions;  // for each output
  Count fewestGroups, mostSamples;
};

constexpr Thoroughness thorough{5e8, reference::fewestForCorners, 4096}, light{5e6, 1, 1024};

Effort effortAt(const reference::Compiled& compiled, Thoroughness level) {
  constexpr double launchSeconds = 100e-6, instructionsPerSecond = 1e11;
  Effort effort{.seconds = launchSeconds};
  for (size_t place = 0; place < static_cast<size_t>(compiled.program.checkCount); ++place) {
    const reference::Check& check = compiled.program.checks[place];
    const double work = compiled.workPerGroup[place];
    const Count wanted =
        std::min(static_cast<Count>(level.instructions / std::max(work, 1.0)), level.mostSamples / check.picks);
    const Count fitting = Effort::mostCells / compiled.program.checkCount / check.cellsPerGroup;
    const Count groups = std::max<Count>(std::min(std::max(wanted, level.fewestGroups), fitting), 1);
    effort.groups[place] = groups;
    effort.cells += static_cast<uint64_t>(groups * check.cellsPerGroup);
    effort.seconds += static_cast<double>(groups) * work / instructionsPerSecond;
  }
  return effort;
}

}  // namespace

void Schedule::earn() {
  constexpr double share = 0.01;
  const Clock::time_point now = Clock::now();
  const double earned = share * std::chrono::duration<double>(now - std::exchange(earnedAt_, now)).count();
  forFirstRuns_ = std::min(forFirstRuns_ + earned, mostForFirstRuns);
  forSampling_ = std::min(forSampling_ + earned, mostForSampling);
}

[[gnu::hot]] std::optional<Effort> Schedule::effortFor(const Configuration& configuration) {
  constexpr uint64_t firstRuns = 3, longestTrial = 16, sampledOneIn = 16;
  inARow_ = std::exchange(latest_, configuration.number) == configuration.number ? inARow_ + 1 : 0;
  if (!configuration.reference.compiled) return std::nullopt;
  const bool isFirst = configuration.recomputations == 0, isEarly = configuration.recomputations < firstRuns;
  // A framework that times a plan runs it several times in a row.
  const bool mayBeTimed = inARow_ != 0 && inARow_ < longestTrial;
  if (!recomputesAll_ && (mayBeTimed || (!isEarly && reference::scrambled(1, ++calls_) % sampledOneIn != 0)))
    return std::nullopt;
  earn();
  double& credit = isEarly ? forFirstRuns_ : forSampling_;
  if (!recomputesAll_ && credit <= 0) return std::nullopt;
  Effort effort = effortAt(*configuration.reference.compiled, isFirst ? thorough : light);
  effort.seconds += configuration.reference.serialSeconds;
  effort.isAwaited = isFirst && credit > 0;
  if (!recomputesAll_) credit -= effort.seconds;
  return effort;
}

}  // namespace cudnncheck::verify
