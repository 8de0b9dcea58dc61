#pragma once

#include "checker/report.h"
#include "reports/options.h"

namespace cudnncheck {

enum class Whose : uint8_t { ProgramsGpu, FirstGpu };

/// Times alternatives for the configurations that cost most in the report's profile, if it has one. The report gets
/// the advice that follows, and a caveat for what could not be measured.
void addMeasuredAdvice(const Options& options, Whose gpu, Report& report);

}  // namespace cudnncheck
