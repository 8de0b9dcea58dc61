#pragma once

#include "checker/verify/observation.h"
#include "reports/html/markup.h"

namespace cudnncheck {

/// A table with each layer's largest magnitude over time, against its type's limit. Empty if there are none.
Markup drawMagnitudes(std::vector<Magnitudes> layers);

}  // namespace cudnncheck
