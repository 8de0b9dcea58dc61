// A comparison as text, JSON and HTML. docs/compare.md describes them.
#pragma once

#include "checker/compare/comparison.h"

namespace cudnncheck {

std::string comparisonText(const Comparison& comparison);
std::string comparisonJson(const Comparison& comparison);
std::string comparisonHtml(const Comparison& comparison);

}  // namespace cudnncheck
