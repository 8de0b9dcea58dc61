#pragma once

#include <functional>
#include <istream>
#include <ostream>
#include <string>

#include "checker/report.h"

namespace cudnncheck::trace {

/// Told of each call that has returned, with its own findings: none are folded as repeats.
using Observer = std::function<void(const Call&, const std::vector<Finding>&)>;

/// Checks the recorded calls again, and writes them to `log` if there is one. A last line that was cut off becomes a
/// caveat. Anything else that is wrong throws std::runtime_error, with `name` and the line.
Report check(std::istream& input, const std::string& name, std::ostream* log = nullptr, const Observer& observer = {});

}  // namespace cudnncheck::trace
