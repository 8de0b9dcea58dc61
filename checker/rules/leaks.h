#pragma once

#include "checker/rules/catalog.h"

namespace cudnncheck {

/// One note for each place that created some of these.
std::vector<Finding> noteLeaks(const std::vector<ObjectRef>& living);

}  // namespace cudnncheck
