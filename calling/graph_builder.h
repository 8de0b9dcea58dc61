// Graphs and plans of our own, made from the model's descriptors.
#pragma once

#include <functional>
#include <list>
#include <map>

#include "calling/backend_descriptor.h"
#include "checker/model/graph/backend.h"

namespace cudnncheck {

/// A plan that has been finalized, and where it came from.
struct ProposedPlan {
  BackendDescriptor& plan;
  int64_t engine;
  HeuristicsMode mode;
};

/// Owns the descriptors that it makes, which go in the reverse of their order.
class GraphBuilder {
 public:
  GraphBuilder(Callee& library, uint64_t handle) : library_(library), handle_(handle) {}
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;
  ~GraphBuilder() {
    while (!made_.empty()) made_.pop_front();
  }

  /// With all its parts, and with this builder's handle wherever it has one. Null if cuDNN refuses.
  BackendDescriptor* build(const Backend* model);

  /// One plan for each engine but `leftOut` among the first proposals of the heuristics, until `visit` returns true.
  bool anyPlan(const BackendDescriptor& graph, int64_t leftOut, const std::function<bool(const ProposedPlan&)>& visit,
               size_t mostProposals = 16);

 private:
  BackendDescriptor& create(BackendKind kind) { return made_.emplace_front(library_, kind); }
  bool set(BackendDescriptor& descriptor, const Setting& setting);

  Callee& library_;
  uint64_t handle_;
  std::list<BackendDescriptor> made_;
  std::map<const Backend*, BackendDescriptor*> built_;
};

}  // namespace cudnncheck
