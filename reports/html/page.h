// The HTML report: one file, which needs no network, and its script only for searching and sorting.
#pragma once

#include "checker/report.h"

namespace cudnncheck {

/// A bundled reproducer, and how it went.
struct Demonstration {
  std::string name, description;
  std::vector<std::pair<std::string, std::string>> outcomes;  // a heading and a text
  bool passed = false;
};

/// Relative paths of source files start from `sourceRoot`.
std::string reportHtml(const Report& report, const std::string& sourceRoot,
                       std::span<const Demonstration> demonstrations = {});

}  // namespace cudnncheck
