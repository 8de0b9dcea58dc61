#include "worker/fix_search/graph_dry_run.h"

#include "checker/model/graph/graph_recipe.h"

namespace cudnncheck {
namespace {

constexpr int64_t bufferAlignment = 256, bytesIfUnknown = int64_t{1} << 20;

int64_t roomFor(int64_t bytes) {
  return times((bytes < 0 ? bytesIfUnknown : bytes) / bufferAlignment + 1, bufferAlignment);
}

/// One for each UID that a variant pack must have.
std::map<int64_t, const GraphTensor*> tensorsInMemory(const Graph& graph) {
  std::map<int64_t, const GraphTensor*> tensors;
  for (const Operation& operation : graph.operations)
    for (const Port& port : operation.ports) {
      const GraphTensor& tensor = graph.tensors[port.tensor];
      if (!tensor.isVirtual) tensors[tensor.uid] = graph.find(tensor.uid);
      if (const GraphTensor* offsets = tensor.raggedOffsets ? graph.find(*tensor.raggedOffsets) : nullptr)
        tensors[offsets->uid] = offsets;
    }
  return tensors;
}

bool runs(const Graph& graph, BackendDescriptor& plan, Callee& library, const DiscardedCapture& capture) {
  static constexpr std::array<uint64_t, 2> zero{};  // a value of any type
  const int64_t workspace = roomFor(plan.number(Attribute::PlanWorkspaceSize).value_or(0));
  const auto tensors = tensorsInMemory(graph);
  int64_t bytes = workspace;
  for (const auto& [uid, tensor] : tensors) bytes = plus(bytes, roomFor(tensor->bytes()));
  return capture.run(bytes, [&](Word base) {
    std::vector<int64_t> uids;
    std::vector<Word> pointers;
    for (Word next = base + static_cast<Word>(workspace); const auto& [uid, tensor] : tensors) {
      uids.push_back(uid);
      pointers.push_back(tensor->isByValue ? toWord(zero.data()) : next);
      next += static_cast<Word>(roomFor(tensor->bytes()));
    }
    BackendDescriptor pack(library, BackendKind::Pack);
    return pack.fillPack(uids, pointers, base) &&
           library.call("cudnnBackendExecute", capture.handle(), plan.address(), pack.address()) == 0;
  });
}

/// Some engines take attention in float, and their kernels then fault, which a dry run cannot show.
bool isKnownToFault(const Graph& graph) {
  return graph.attention && graph.attention->q && elementBits(graph.tensors[*graph.attention->q].layout.type) > 16;
}

}  // namespace

GraphTrial dryRun(const Graph& graph, Callee& library, const DiscardedCapture& capture) {
  Backend model = descriptorOf(graph);
  GraphBuilder builder(library, capture.handle());
  GraphTrial trial{std::ranges::all_of(model.settings.front().parts, [&](const ObjectRef& operation) {
    return builder.build(backendOf(operation)) != nullptr;
  })};
  model.set({Attribute::GraphHandle, {}, {}, AttributeType::Handle});
  if (const BackendDescriptor* built = isKnownToFault(graph) ? nullptr : builder.build(&model))
    builder.anyPlan(*built, -1, [&](const ProposedPlan& proposed) {
      if (!runs(graph, proposed.plan, library, capture)) return trial.hadFailedRun = true, false;
      trial.engine = proposed.engine;
      trial.mode = proposed.mode;
      return true;
    });
  return trial;
}

}  // namespace cudnncheck
