#include "worker/fix_search/dry_run.h"

#include "checker/model/graph/graph_recipe.h"
#include "worker/own_calls/own_classic_call.h"
#include "worker/own_calls/own_plan_call.h"

namespace cudnncheck {
namespace {

/// No memory is ever set aside for what is allocated inside the capture.
bool isAccepted(OwnCall& call, const OwnGpu& gpu) {
  if (!DRIVER(cuStreamBeginCapture, gpu.stream(), CU_STREAM_CAPTURE_MODE_RELAXED)) return false;
  CUdeviceptr address = 0;
  const bool accepted = DRIVER(cuMemAllocAsync, &address, static_cast<size_t>(call.bytes()), gpu.stream()) &&
                        call.place(address) && call.launch();
  if (address != 0) DRIVER(cuMemFreeAsync, address, gpu.stream());
  CUgraph graph = nullptr;
  if (DRIVER(cuStreamEndCapture, gpu.stream(), &graph)) DRIVER(cuGraphDestroy, graph);
  return accepted;
}

/// Some engines take attention in float, or with a head's elements apart, and their kernels may then fault, which a dry
/// run cannot show.
bool isKnownToFault(const Graph& graph) {
  if (!graph.attention) return false;
  return std::ranges::any_of(std::array{graph.attention->q, graph.attention->k, graph.attention->v}, [&](auto index) {
    return index && (elementBits(graph.tensors[*index].layout.type) > 16 || !graph.hasDenseHeads(*index));
  });
}

}  // namespace

bool dryRun(const Call& call, const Candidate& changes, const OwnGpu& gpu, Remedy& remedy) {
  OwnClassicCall own(call, changes, gpu);
  if (!own.prepare() || !isAccepted(own, gpu)) return false;
  own.moveTo(remedy);
  return true;
}

GraphTrial dryRun(const Graph& graph, const OwnGpu& gpu) {
  Backend model = descriptorOf(graph);
  GraphBuilder builder(gpu.library(), gpu.handle());
  GraphTrial trial{std::ranges::all_of(model.settings.front().parts, [&](const ObjectRef& operation) {
    return builder.build(backendOf(operation)) != nullptr;
  })};
  if (const BackendDescriptor* built = isKnownToFault(graph) ? nullptr : buildWithHandle(model, builder))
    builder.anyPlan(*built, -1, [&](const ProposedPlan& proposed) {
      if (OwnPlanCall own(graph, proposed.plan, gpu); !isAccepted(own, gpu)) return trial.hadFailedRun = true, false;
      trial.engine = proposed.engine;
      trial.mode = proposed.mode;
      return true;
    });
  return trial;
}

}  // namespace cudnncheck
