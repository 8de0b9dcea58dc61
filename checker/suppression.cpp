#include "checker/suppression.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

namespace cudnncheck {
namespace {

/// A frame goes by its function, and by any tail of the path of its file, its file and line, or its module.
bool namesFrame(const std::string& pattern, const Frame& frame) {
  const auto namesPath = [&](const std::string& path) {
    return !path.empty() && (matchesPattern(pattern, path) || matchesPattern("*/" + pattern, path));
  };
  return matchesPattern(pattern, frame.function) || namesPath(frame.file) || namesPath(frame.module) ||
         (!frame.file.empty() && namesPath(fmt::format("{}:{}", frame.file, frame.line)));
}

}  // namespace

bool matchesPattern(std::string_view pattern, std::string_view text) {
  std::string escaped;  // C++ names have brackets
  for (const char letter : pattern) {
    if (letter == '[' || letter == '?' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), std::string(text).c_str(), FNM_CASEFOLD) == 0;
}

bool Suppression::matches(const Finding& finding) const {
  if (!rule.empty() && !matchesPattern(rule, finding.rule)) return false;
  if (!function.empty() && !matchesPattern(function, finding.function)) return false;
  auto next = finding.stack.begin();
  for (const std::string& pattern : frames) {
    next = std::find_if(next, finding.stack.end(), [&](const Frame& frame) { return namesFrame(pattern, frame); });
    if (next == finding.stack.end()) return false;
    ++next;
  }
  return true;
}

const Suppression* suppressionFor(const Finding& finding, std::span<const Suppression> suppressions) {
  for (const Suppression& suppression : suppressions)
    if (suppression.matches(finding)) return &suppression;
  return nullptr;
}

}  // namespace cudnncheck
