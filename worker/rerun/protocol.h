// What the command and the program rerun agree on.
//
//   rerun TASK CUDNN GPU REQUESTS ANSWERS
//
// It appends a line to the file ANSWERS for each line of REQUESTS, in their order. The first line that it writes there
// names the version of cuDNN and the GPU. It exits with 0 early if a new process should go on with the next request.
#pragma once

#include <string_view>

namespace cudnncheck::rerun {

/// Takes the time.
inline constexpr std::string_view timeTask = "time";
/// The same, and with another layout and padded channels.
inline constexpr std::string_view shapesTask = "shapes";
/// The same, and with the other engines or algorithms.
inline constexpr std::string_view enginesTask = "engines";
/// Looks at the results. It is meant to run under the preload, with the option verify_all.
inline constexpr std::string_view checkTask = "check";

/// It ends itself if a request takes this long.
inline constexpr unsigned longestSeconds = 60;

}  // namespace cudnncheck::rerun
