// The library itself, and handles.
#include "checker/api/rows.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {

Rows core() {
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

      row("cudnnGetBackdoor", Purpose::Undocumented, {}),
      row("cudnnSetBackdoor", Purpose::Undocumented, {}),
      row("cudnnSetBackdoorEx", Purpose::Undocumented, {}),
      row("cudnnGetRNNDropoutLocationsInternal", Purpose::Undocumented, {}),
  };
}

}  // namespace cudnncheck::rows
