// Which thread is inside a call on a handle.
#pragma once

#include "checker/model/call.h"

namespace cudnncheck {

/// Whether the function changes its handle. Queries only read it, and frameworks make them from any thread.
bool occupiesHandle(const Function& function);

/// Fails if another thread is inside, which `rival` is then told.
bool tryToEnter(Occupancy& occupancy, const HandleUser& user, HandleUser* rival = nullptr);
void leave(Occupancy& occupancy, uint32_t thread);

/// Marks the handle as in use, or sets `call.rival` if it already is.
void enterHandle(Call& call);
void leaveHandle(const Call& call);

}  // namespace cudnncheck
