// Turns formulas into the stages that the kernels run.
#pragma once

#include "reference/terms/terms.h"

namespace cudnncheck::reference {

struct Compiled {
  Program program{};
  std::array<int, mostStages> depths{};           // a stage needs only the results of lesser depths
  std::array<double, mostChecks> workPerGroup{};  // in instructions
};

/// `check` has its buffer, precision and shape. Throws Unsupported.
void addCheck(Compiled& compiled, Check check, Term expected, Term got);

}  // namespace cudnncheck::reference
