// Reading and writing suppression files. docs/reports.md describes them.
#pragma once

#include "checker/report.h"

namespace cudnncheck {

/// Throws std::runtime_error, with `name` and the line.
std::vector<Suppression> parseSuppressions(std::string_view text, const std::string& name);
/// The same from a file. An empty path gives none.
std::vector<Suppression> readSuppressions(const std::string& path);
/// What to append to the file at `path`, so that it covers each error and warning. It need not exist.
std::string suppressionsToAdd(const Report& report, const std::string& path);

}  // namespace cudnncheck
