#pragma once

#include "checker/report.h"

namespace cudnncheck {

/// In the Trace Event Format, which Perfetto opens. It has no events if the report has no profile.
std::string timelineJson(const Report& report);

}  // namespace cudnncheck
