// Plans of our own for the graph of one of the program's.
#pragma once

#include <functional>

#include "calling/graph_builder.h"
#include "interpose/hooks/binding.h"

namespace cudnncheck::verify {

/// Returns true to stop.
using PlanVisitor = std::function<bool(BackendDescriptor& plan, int64_t engine)>;

/// One for each engine but `engine` that the heuristics propose. The program may have destroyed its graph, so that is
/// built again from the plan's recipe. Returns false if it cannot be, as for a loaded plan.
bool forEachOtherPlan(const Backend& plan, int64_t engine, uint64_t handle, Binding& library, const PlanVisitor& visit);

}  // namespace cudnncheck::verify
