#include "checker/model/occupancy.h"

#include <mutex>

namespace cudnncheck {
namespace {

Occupancy* occupancyOf(const Call& call) {
  const Handle* handle = occupiesHandle(*call.function) ? call.get<Handle>(call.params().front()) : nullptr;
  const bool keepsStream =
      handle && call.function->shortcut == Shortcut::SetStream && call.arguments[1].bits == handle->stream;
  return handle && !keepsStream ? handle->occupancy.get() : nullptr;
}

}  // namespace

bool occupiesHandle(const Function& function) {
  if (function.params.empty()) return false;
  const Param& first = function.params.front();
  if (first.role != Role::Object || first.object != ObjectKind::Handle) return false;
  return function.launchesWork() || first.use == ObjectUse::Amend || first.use == ObjectUse::Destroy;
}

void enterHandle(Call& call) {
  Occupancy* occupancy = occupancyOf(call);
  if (!occupancy) return;
  const std::lock_guard lock(occupancy->lock);
  if (occupancy->user.thread == 0)
    occupancy->user = {call.thread, call.site, call.function};
  else if (occupancy->user.thread != call.thread)
    call.rival = occupancy->user;
}

void leaveHandle(const Call& call) {
  Occupancy* occupancy = occupancyOf(call);
  if (!occupancy) return;
  const std::lock_guard lock(occupancy->lock);
  if (occupancy->user.thread == call.thread) occupancy->user = {};
}

}  // namespace cudnncheck
