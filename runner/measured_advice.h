#pragma once

#include "checker/report.h"
#include "reports/options.h"

namespace cudnncheck {

/// A run is measured on the program's GPU, and a trace on the first.
enum class Source : uint8_t { Run, Trace };

/// Times alternatives for the configurations that cost most in the report's profile, if it has one. The report gets
/// the advice that follows, and a caveat for what could not be measured.
void addMeasuredAdvice(const Options& options, Source source, Report& report);

}  // namespace cudnncheck
