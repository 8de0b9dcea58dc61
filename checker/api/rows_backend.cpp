// The functions of the graph API. rows_attributes.cpp has what goes through them.
#include "checker/api/rows.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {
namespace {

Function step(Step which, std::string_view name, Specs params, Update update = nullptr) {
  Function function = row(name, which == Step::Run ? Purpose::BackendRun : Purpose::BackendBuild, params);
  function.step = which;
  function.update = update;
  return function;
}

Spec elements(RowName count, Access access) {
  Spec spec = hostInts("arrayOfElements", count);
  spec.param.element = CType::AsAttributeType;
  spec.param.access = access;
  return spec;
}

}  // namespace

Rows backend() {
  const Spec descriptor = object("descriptor", ObjectKind::Backend);
  const Spec built = descriptor.used(ObjectUse::Build);
  const Spec name = choice("attributeName", "cudnnBackendAttributeName_t");
  const Spec type = choice("attributeType", "cudnnBackendAttributeType_t");
  const Spec plan = object("executionPlan", ObjectKind::Backend), pack = object("variantPack", ObjectKind::Backend);
  return {
      step(Step::Create, "cudnnBackendCreateDescriptor",
           {choice("descriptorType", "cudnnBackendDescriptorType_t"), created(descriptor)}, updates::createBackend),
      step(Step::Destroy, "cudnnBackendDestroyDescriptor", {descriptor.used(ObjectUse::Destroy).optional()}),
      step(Step::Initialize, "cudnnBackendInitialize", {built}, updates::initializeBackend),
      step(Step::Finalize, "cudnnBackendFinalize", {built}, updates::finalizeBackend),
      step(Step::Set, "cudnnBackendSetAttribute",
           {built, name, type, integer("elementCount", CType::Int64).within(0), elements("elementCount", Access::Read)},
           updates::setAttribute),
      step(Step::Get, "cudnnBackendGetAttribute",
           {descriptor, name, type, integer("requestedElementCount", CType::Int64),
            result("elementCount", CType::Int64).optional(),
            elements("requestedElementCount", Access::Write).optional()}),
      step(Step::Run, "cudnnBackendExecute", {handle(), plan, pack}),
      since(90500, step(Step::Run, "cudnnBackendPopulateCudaGraph", {handle(), plan, pack, opaque("graph")})),
      since(90500, step(Step::Run, "cudnnBackendUpdateCudaGraph", {handle(), plan, pack, opaque("graph")})),
      since(92300,
            queries("cudnnGetExecutionPlanWorkspaceSize", {plan.used(ObjectUse::Inspect), pack.used(ObjectUse::Inspect),
                                                           sizeResult("workspaceSizeInBytes")})),
  };
}

}  // namespace cudnncheck::rows
