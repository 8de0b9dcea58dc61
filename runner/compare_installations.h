#pragma once

#include <filesystem>

#include "checker/compare/comparison.h"

namespace cudnncheck {

/// Runs each different configuration of those traces under both. An installation is named as the user typed it.
void compareInstallations(const std::vector<std::filesystem::path>& traces, const std::string& before,
                          const std::string& after, Comparison& comparison);

}  // namespace cudnncheck
