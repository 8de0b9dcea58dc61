// Findings that the user has asked not to hear of.
#pragma once

#include <span>

#include "checker/finding.h"

namespace cudnncheck {

/// In each pattern, * stands for any text, and letter case does not count. An empty one matches everything.
struct Suppression {
  std::string name;
  std::string rule;
  std::string function;
  std::vector<std::string> frames;  // innermost first, with any others between them

  [[nodiscard]] bool matches(const Finding& finding) const;
};

/// Null if none matches.
const Suppression* suppressionFor(const Finding& finding, std::span<const Suppression> suppressions);
bool matchesPattern(std::string_view pattern, std::string_view text);

}  // namespace cudnncheck
