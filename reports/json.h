// Reports and rules as JSON. docs/formats.md describes the fields.
#pragma once

#include <span>
#include <string>

#include "checker/report.h"

namespace cudnncheck {

std::string reportJson(const Report& report);
/// Throws if the text is no report.
Report parseReport(std::string_view text);

std::string weightMapJson(const WeightMap& map);
std::string rulesJson(std::span<const Rule* const> rules);

}  // namespace cudnncheck
