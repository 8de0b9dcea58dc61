#include "worker/rerun/variants.h"

#include <fmt/format.h>

#include "calling/engine_notes.h"
#include "checker/model/convolution.h"
#include "checker/model/graph/graph_recipe.h"
#include "worker/own_calls/own_classic_call.h"
#include "worker/own_calls/own_plan_call.h"

namespace cudnncheck {
namespace {

using Visit = std::function<bool(const Variant&)>;

void visitPlans(const Graph& graph, const RerunRequest& request, const OwnGpu& gpu, const Visit& visit) {
  Backend model = descriptorOf(graph);
  GraphBuilder builder(gpu.library(), gpu.handle());
  const BackendDescriptor* built = buildWithHandle(model, builder);
  const bool isFloat = std::ranges::any_of(graph.tensors, [](const GraphTensor& tensor) {
    return tensor.isGathered && tensor.layout.type == DataType::Float;
  });
  constexpr size_t mostProposals = 64;  // a program that rules out TF32 takes a late one
  bool hasRun = false, lacksMemory = false;
  if (built)
    builder.anyPlan(
        *built, -1,
        [&](const ProposedPlan& proposed) {
          const EngineNotes notes = readEngineNotes(proposed.plan.address(), gpu.library());
          if (notes.convertsInputs && isFloat) return false;  // to half, which the frameworks do not allow either
          OwnPlanCall own(graph, proposed.plan, gpu, request.scalars);
          try {
            RealRun run(own, gpu);
            if (!run.run()) return false;
            hasRun = true;
            return visit({run, fmt::format("engine {}", proposed.engine), proposed.engine, own.workspaceBytes(),
                          notes.usesTensorCores, notes.isNondeterministic});
          } catch (const LackOfMemory&) {
            return lacksMemory = true, false;  // another engine may need less
          }
        },
        mostProposals);
  if (lacksMemory && !hasRun) throw LackOfMemory();
}

void visitCall(const Call& call, const Candidate& changes, const OwnGpu& gpu, const Visit& visit) {
  OwnClassicCall own(call, changes, gpu);
  if (!own.prepare()) return;
  RealRun run(own, gpu);
  if (!run.run()) return;
  Variant variant{.run = run, .workspaceBytes = own.workspaceBytes()};
  if (const Call& changed = own.call(); const auto* convolution = changed.get<Convolution>(arg::convDesc)) {
    variant.usesTensorCores = convolution->mathType != fmaMath;
    if (const Param* algorithm = changed.function->find(arg::algo)) {
      variant.engine = shortEnumName(algorithm->enumType, changed.integer(arg::algo));
      variant.isNondeterministic = addsAtomically(changed.function->pass, changed.integer(arg::algo));
    }
  }
  visit(variant);
}

}  // namespace

void forEachVariant(const Call& call, const Candidate& changes, const RerunRequest& request, const OwnGpu& gpu,
                    const Visit& visit) {
  if (!call.graph) return visitCall(call, changes, gpu, visit);
  Graph graph = *call.graph;
  for (const Change& change : changes) graph = edited(std::move(graph), change.edits);
  visitPlans(graph, request, gpu, visit);
}

}  // namespace cudnncheck
