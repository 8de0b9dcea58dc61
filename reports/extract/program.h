// A standalone program that shows one finding of a trace.
#pragma once

#include <istream>

#include "reports/extract/slice.h"

namespace cudnncheck::extract {

/// `finding` comes from an earlier reading of the same trace. Throws CannotRebuild.
/// Nothing that the user wrote goes into the program: no name, no path, and nothing from a buffer.
std::string programFor(const Finding& finding, std::istream& trace, const std::string& name);

}  // namespace cudnncheck::extract
