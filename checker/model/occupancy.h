// Which thread is inside a call on a handle or a plan.
#pragma once

#include "checker/model/call.h"
#include "checker/model/hash.h"

namespace cudnncheck {

/// Whether the function changes its handle. Queries only read it, and frameworks make them from any thread.
bool occupiesHandle(const Function& function);

/// Fails if another thread is inside, which `rival` is then told.
bool tryToEnter(Occupancy& occupancy, const HandleUser& user, HandleUser* rival = nullptr);
void leave(Occupancy& occupancy, uint32_t thread);

/// Plans share a fixed number of places, which outlive them. While another plan has its place, one goes unwatched.
class PlanOccupancies {
 public:
  Occupancy& of(uint64_t serial) { return places_[slotOf(mixed(0, serial), places_.size())]; }

 private:
  std::array<Occupancy, 64> places_;
};

/// Marks the handle and the plan as in use, or sets the call's rivals if they already are.
void enterObjects(Call& call, PlanOccupancies& plans);
void leaveObjects(const Call& call, PlanOccupancies& plans);

}  // namespace cudnncheck
