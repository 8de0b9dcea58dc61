// Findings, summaries and rules as text for a person.
#pragma once

#include <string>

#include "checker/report.h"

namespace cudnncheck {

/// "layer.cpp:22", or "name (libtorch.so+0x1f00)" without debug information.
std::string positionText(const Frame& frame);

/// The same for the first frame that is not in a wrapper: cudnn-frontend, the C++ library, or a Python package.
std::string positionText(const Stack& frames);
std::string findingText(const Finding& finding, bool colour);
/// The closing lines: the counts, and what went unchecked.
std::string summaryText(const Report& report, bool colour);
/// For a program that failed with no error found: the last query or graph that cuDNN refused, which may be why.
std::string lastRefusalText(const Report& report, bool colour);
/// A line from cudnncheck itself, not about a call.
std::string noticeText(std::string_view message);

std::string ruleText(const Rule& rule);
std::string rulesMarkdown(std::span<const Rule* const> rules);

/// Replaces control characters, so that a path or a symbol cannot steer the terminal.
std::string printable(std::string_view text);

}  // namespace cudnncheck
