#pragma once

#include <istream>
#include <ostream>
#include <string>

#include "checker/report.h"

namespace cudnncheck::trace {

/// Checks the recorded calls again, and writes them to `log` if there is one. A last line that was cut off becomes a
/// caveat. Anything else that is wrong throws std::runtime_error, with `name` and the line.
Report check(std::istream& input, const std::string& name, std::ostream* log = nullptr);

}  // namespace cudnncheck::trace
