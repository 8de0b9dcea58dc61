#pragma once

#include "checker/profile/profile.h"
#include "reports/html/markup.h"

namespace cudnncheck {

/// A table of the configurations that can be sorted, a roofline plot, and the time by module.
Markup drawProfile(const Profile& profile);

}  // namespace cudnncheck
