#pragma once

#include "checker/report.h"

namespace cudnncheck {

/// SARIF 2.1.0. Sources below `root` get paths relative to it, as code scanners want them.
std::string reportSarif(const Report& report, const std::string& root);

}  // namespace cudnncheck
