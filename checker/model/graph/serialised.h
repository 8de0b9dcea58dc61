// A serialised plan is JSON that holds its graph. cuDNN does not document it, so only the known schema is read.
#pragma once

#include "checker/model/graph/graph.h"

namespace cudnncheck {

/// The part of the text that describes the graph, without the compiled kernels. Empty if it is in no known form.
std::string graphTextOf(std::string_view serialisedPlan);
std::optional<Graph> parseGraph(std::string_view graphText);

}  // namespace cudnncheck
