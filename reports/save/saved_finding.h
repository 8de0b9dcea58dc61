// What the option save leaves for a finding.
#pragma once

#include "checker/checker.h"
#include "checker/verify/wrong_call.h"
#include "reports/save/excerpt.h"

namespace cudnncheck::trace {

struct SavedFiles {
  std::string stem;  // of their names
  std::string trace;
  std::string program;  // empty if none can be made
  std::string whyNoProgram;
};

inline constexpr std::string_view programSuffix = ".cpp", dataSuffix = ".data";

/// The calls that a new finding needs, taken from what the checker knows right now. It ends with the entry of `call`,
/// whose return is for the caller to add. `call` is null if no call drew the finding.
Excerpt excerptFor(const Finding& finding, const Call* call, Checker& checker);

/// `place` is the finding's in `report`, which is that of its process. With `wrong`, the excerpt ends with that
/// call, and the program loads its inputs.
SavedFiles savedFiles(Finding finding, size_t place, const Excerpt& excerpt, const Report& report,
                      const std::function<Stack(Site)>& framesAt, const WrongCall* wrong = nullptr);

}  // namespace cudnncheck::trace
