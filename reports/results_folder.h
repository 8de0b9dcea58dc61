// How checked processes hand their results to `cudnncheck run`, even if they crash. Each leaves two files in the folder
// that this variable names: its report, replaced with every new finding, and its Tally, which it keeps mapped.
#pragma once

#include <string_view>

namespace cudnncheck {

inline constexpr const char* resultsFolderVariable = "CUDNNCHECK_RESULTS";
inline constexpr const char* optionsVariable = "CUDNNCHECK_OPTIONS";
inline constexpr std::string_view resultsReportSuffix = ".json";
inline constexpr std::string_view resultsTallySuffix = ".tally";

}  // namespace cudnncheck
