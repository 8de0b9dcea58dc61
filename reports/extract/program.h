// A standalone program that shows one finding of a trace.
#pragma once

#include <istream>

#include "checker/verify/wrong_call.h"
#include "reports/extract/slice.h"

namespace cudnncheck::extract {

/// `finding` comes from an earlier reading of the same trace. Throws CannotRebuild.
/// Nothing that the user wrote goes into the program: no name, no path, and nothing from a buffer. With `wrong`
/// it loads that call's inputs from a file, and has the labels of a CTC loss and the values of one element.
std::string programFor(const Finding& finding, std::istream& trace, const std::string& name,
                       const WrongCall* wrong = nullptr);

}  // namespace cudnncheck::extract
