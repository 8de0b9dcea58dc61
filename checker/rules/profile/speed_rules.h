// Advice on speed, which follows from a profile.
#pragma once

#include <cmath>

#include "checker/profile/profile.h"

namespace cudnncheck {

/// From counts and the host's time.
std::vector<Finding> adviceOnPlanning(const Profile& profile);
/// From the alternatives that were timed. The reruns are by the places of the profile's configurations.
std::vector<Finding> adviceOnAlternatives(const Profile& profile, const std::map<size_t, Rerun>& reruns);

/// "37%".
inline std::string percent(double share) { return std::to_string(std::lround(100 * share)) + '%'; }

}  // namespace cudnncheck
