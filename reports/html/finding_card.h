#pragma once

#include "checker/report.h"
#include "reports/html/source_lines.h"

namespace cudnncheck {

/// One finding of the HTML report. `number` is 0 for one that is suppressed.
Markup findingCard(const Finding& finding, size_t number, const Report& report, SourceLines& sources);

}  // namespace cudnncheck
