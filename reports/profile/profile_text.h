// A profile in words, which the text and the HTML report share.
#pragma once

#include "checker/profile/profile.h"

namespace cudnncheck {

/// The costliest configurations and modules, as short tables.
std::string profileText(const Profile& profile);
/// Sentences on the whole run, and on the host's preparation.
std::vector<std::string> overviewOf(const Profile& profile);
/// Sentences on what was not timed.
std::vector<std::string> remarksOn(const Profile& profile);

/// How close a configuration comes to the peak that limits it, be that the arithmetic's or the memory's.
struct Reached {
  std::string rate;  // "412 TFLOP/s"; empty if it was not timed
  double share = 0;  // of the peak; 0 if that is not known
};
Reached reachedBy(const TimedConfiguration& configuration, const TimedGpu& gpu);

}  // namespace cudnncheck
