// What the library tells the Python package, as JSON. The two are installed together, so this may change.
#pragma once

#include "checker/report.h"

namespace cudnncheck {

/// How often each kept finding has happened, and what was lost.
std::string progressMessage(const Report& outline);
/// As in the report, with its text.
std::string findingMessage(const Finding& finding);

/// For the program rerun, which asks the same questions.
size_t findingCountIn(std::string_view progress);
Finding findingIn(std::string_view message);

}  // namespace cudnncheck
