// Reports and rules as JSON. docs/reports.md describes the fields.
#pragma once

#include <span>
#include <string>

#include "checker/installation.h"
#include "checker/report.h"

namespace cudnncheck {

std::string reportJson(const Report& report);
/// The same for `parseReport`, with the suppressed findings in their places among the others.
std::string resultsJson(const Report& report);
/// Throws if the text is no report.
Report parseReport(std::string_view text);
std::string installationJson(const Installation& installation);
Installation parseInstallation(std::string_view text);
std::string remedyJson(const Remedy& remedy);
Remedy parseRemedy(std::string_view text);
std::string weightMapJson(const WeightMap& map);
std::string rulesJson(std::span<const Rule* const> rules);

}  // namespace cudnncheck
