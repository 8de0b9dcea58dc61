// Advice on speed, which follows from a profile.
#pragma once

#include <cmath>

#include "checker/profile/profile.h"

namespace cudnncheck {

/// From counts and the host's time.
std::vector<Finding> adviceOnPlanning(const Profile& profile);
/// From the alternatives that were timed. The reruns are by the places of the profile's configurations.
std::vector<Finding> adviceOnAlternatives(const Profile& profile, const std::map<size_t, Rerun>& reruns);

/// False if the calls take so little of the run that no alternative could be worth advising.
bool mayGainFromAlternatives(const Profile& profile);

/// "37%".
inline std::string percentText(double share) { return std::to_string(std::lround(100 * share)) + '%'; }

}  // namespace cudnncheck
