#include "interpose/verify/other_plans.h"

#include "checker/model/object.h"
#include "interpose/hooks/last_error.h"

namespace cudnncheck::verify {
namespace {

const Backend* graphBehind(const Backend* descriptor) {
  if (!descriptor || descriptor->kind == BackendKind::Graph) return descriptor;
  if (descriptor->recipe && descriptor->recipe->source) return graphBehind(backendOf(descriptor->recipe->source));
  for (const Setting& setting : descriptor->givenSettings())
    for (const ObjectRef& part : setting.parts)
      if (const Backend* graph =
              setting.attribute != Attribute::PlanKernelCache ? graphBehind(backendOf(part)) : nullptr)
        return graph;
  return nullptr;
}

}  // namespace

bool forEachOtherPlan(const Backend& plan, int64_t engine, uint64_t handle, Binding& library,
                      const PlanVisitor& visit) {
  const HeldLastError held(library);
  GraphBuilder own(library, handle);
  const BackendDescriptor* graph = own.build(graphBehind(&plan));
  if (graph) own.anyPlan(*graph, engine, [&](const ProposedPlan& other) { return visit(other.plan, other.engine); });
  return graph != nullptr;
}

}  // namespace cudnncheck::verify
