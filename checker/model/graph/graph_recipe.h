// The way back from a graph to cuDNN: the descriptors that would make it again, as it is or changed.
#pragma once

#include "checker/model/graph/graph.h"
#include "checker/model/owned_call.h"

namespace cudnncheck {

/// Whether the model holds all of it.
bool canBeBuiltAgain(const Graph& graph);
/// Its parts are finalized. It is not, and it has no handle.
Backend descriptorOf(const Graph& graph);

/// A call of cudnnBackendFinalize that makes it, which an excerpt of a trace can hold. It points to the graph.
OwnedCall finalizationOf(const Graph& graph, int64_t version);

/// "operation 2", by its place in the graph.
std::string operationName(size_t place);
Graph edited(Graph graph, std::span<const Edit> edits);

}  // namespace cudnncheck
