// The library itself, handles, and the graph API.
#include "checker/api/rows.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {

Rows core() {
  const Spec descriptor = opaque("descriptor");
  const Spec attributeName = choice("attributeName", "cudnnBackendAttributeName_t");
  const Spec attributeType = choice("attributeType", "cudnnBackendAttributeType_t");
  const Spec plan = opaque("executionPlan");
  const Spec pack = opaque("variantPack");
  constexpr Purpose manage = Purpose::Manage;
  return {
      returning(CType::UInt64, row("cudnnGetVersion", manage, {})),
      returning(CType::UInt64, row("cudnnGetMaxDeviceVersion", manage, {})),
      returning(CType::UInt64, row("cudnnGetCudartVersion", manage, {})),
      returning(CType::Pointer, row("cudnnGetErrorString", manage, {choice("status", "cudnnStatus_t")})),
      since(90000, returning(CType::Void,
                             row("cudnnGetLastErrorString", manage,
                                 {result("message", CType::Void).of("max_size").optional(), byteCount("max_size")}))),
      row("cudnnGetProperty", manage, {integer("type").within(0, 2), result("value")}),
      since(90000, row("cudnnGraphVersionCheck", manage, {})),
      since(90000, row("cudnnOpsVersionCheck", manage, {})),
      since(90000, row("cudnnCnnVersionCheck", manage, {})),
      since(90000, row("cudnnAdvVersionCheck", manage, {})),
      row("cudnnSetCallback", manage, {integer("mask", CType::UInt32), opaque("udata"), opaque("fptr")}),
      row("cudnnGetCallback", manage,
          {result("mask", CType::UInt32).ifNeeded(), result("udata", CType::Pointer).ifNeeded(),
           result("fptr", CType::Pointer).ifNeeded()}),

      creates("cudnnCreate", handle(), {}, updates::createHandle),
      destroys("cudnnDestroy", handle()),
      amends("cudnnSetStream", updates::stream, handle(), {Spec("streamId", Role::Stream)}),
      gets("cudnnGetStream", handle(), {result("streamId", CType::Pointer)}),
      gets("cudnnQueryRuntimeError", handle(),
           {enumResult("rstatus", "cudnnStatus_t"), choice("mode", "cudnnErrQueryMode_t"), opaque("tag")}),

      row("cudnnBackendCreateDescriptor", Purpose::BackendBuild,
          {choice("descriptorType", "cudnnBackendDescriptorType_t"), descriptor}),
      row("cudnnBackendDestroyDescriptor", Purpose::BackendBuild, {descriptor}),
      row("cudnnBackendInitialize", Purpose::BackendBuild, {descriptor}),
      row("cudnnBackendFinalize", Purpose::BackendProbe, {descriptor}),
      row("cudnnBackendSetAttribute", Purpose::BackendBuild,
          {descriptor, attributeName, attributeType, integer("elementCount", CType::Int64), opaque("arrayOfElements")}),
      row("cudnnBackendGetAttribute", Purpose::BackendProbe,
          {descriptor, attributeName, attributeType, integer("requestedElementCount", CType::Int64),
           opaque("elementCount"), opaque("arrayOfElements")}),
      row("cudnnBackendExecute", Purpose::BackendRun, {handle(), plan, pack}),
      since(90500, row("cudnnBackendPopulateCudaGraph", Purpose::BackendRun, {handle(), plan, pack, opaque("graph")})),
      since(90500, row("cudnnBackendUpdateCudaGraph", Purpose::BackendRun, {handle(), plan, pack, opaque("graph")})),

      row("cudnnGetBackdoor", Purpose::Undocumented, {}),
      row("cudnnSetBackdoor", Purpose::Undocumented, {}),
      row("cudnnSetBackdoorEx", Purpose::Undocumented, {}),
      row("cudnnGetRNNDropoutLocationsInternal", Purpose::Undocumented, {}),
  };
}

}  // namespace cudnncheck::rows
