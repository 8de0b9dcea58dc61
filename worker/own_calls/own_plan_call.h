#pragma once

#include <map>

#include "calling/graph_builder.h"
#include "checker/model/graph/graph.h"
#include "worker/own_calls/own_call.h"
#include "worker/own_calls/own_gpu.h"

namespace cudnncheck {

/// A run of a plan, with a variant pack of our own.
class OwnPlanCall final : public OwnCall {
 public:
  /// A by-value tensor whose UID is not among the scalars is 0.
  OwnPlanCall(const Graph& graph, BackendDescriptor& plan, const OwnGpu& gpu,
              const std::map<int64_t, uint64_t>& scalars = {});

  [[nodiscard]] int64_t bytes() const override { return bytes_; }
  bool place(Word base) override;
  bool launch() override;
  [[nodiscard]] std::vector<OwnBuffer> buffers() const override;
  [[nodiscard]] int64_t workspaceBytes() const override { return workspaceBytes_; }

 private:
  struct Place {
    const GraphTensor* tensor = nullptr;
    int64_t offset = 0;
    std::array<uint64_t, 2> value{};  // of any type
  };

  const Graph& graph_;
  BackendDescriptor& plan_;
  const OwnGpu& gpu_;
  BackendDescriptor pack_;
  std::map<int64_t, Place> places_;  // for each UID that the pack must have
  int64_t workspaceBytes_, bytes_;
  Word base_ = 0;
};

/// Builds a graph with this builder's handle. Null if cuDNN refuses.
const BackendDescriptor* buildWithHandle(Backend& model, GraphBuilder& builder);

}  // namespace cudnncheck
