// The pictures of the HTML report.
#pragma once

#include "checker/report.h"
#include "reports/html/markup.h"

namespace cudnncheck {

/// All that the finding has.
Markup drawFigures(const Finding& finding, const Report& report);
/// Pieces that end past `available` bytes are marked.
Markup drawWeights(const WeightMap& map, int64_t available = hugeSize);

}  // namespace cudnncheck
