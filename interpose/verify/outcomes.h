// Reads what the kernels have left of a job.
#pragma once

#include "interpose/verify/workplace.h"

namespace cudnncheck::verify {

struct OutcomeSummary {
  bool hasBadOutput = false, hasWrongSample = false, hasJudgedSample = false;
  double closest = 0;  // see Coverage
};

OutcomeSummary summaryOf(const Job& job, const reference::Outcome& outcome);
/// With all that follows from the job alone. Its tensors are in the order of the reference's buffers.
Observation observationOf(const Job& job, const reference::Outcome& outcome);

}  // namespace cudnncheck::verify
