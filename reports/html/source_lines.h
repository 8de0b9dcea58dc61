#pragma once

#include <map>
#include <vector>

#include "checker/finding.h"
#include "reports/html/markup.h"

namespace cudnncheck {

/// Quotes the program's source, where this machine has it.
class SourceLines {
 public:
  /// Relative paths start from `root`.
  explicit SourceLines(std::string root) : root_(std::move(root)) {}

  /// The frame's line and those around it; empty if they cannot be read.
  Markup around(const Frame& frame);

 private:
  std::string root_;
  std::map<std::string, std::vector<std::string>> files_;
};

}  // namespace cudnncheck
