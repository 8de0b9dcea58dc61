// Findings, summaries and rules as text for a person.
#pragma once

#include <string>

#include "checker/frames.h"
#include "checker/report.h"

namespace cudnncheck {

/// "layer.cpp:22", or "name (libtorch.so+0x1f00)" without debug information.
std::string positionText(const Frame& frame);

/// Of its `ownFrame`.
std::string positionText(const Stack& frames);
/// "cudnnAddTensor", or "model.head (cudnnAddTensor)".
std::string placeText(const Finding& finding);
/// The first line of the next.
std::string headlineText(const Finding& finding, bool colour);
std::string findingText(const Finding& finding, bool colour);
/// "ConvLayer::backward layer.cpp:118".
std::string frameText(const Frame& frame);
/// Follows the path of such a module.
inline constexpr std::string_view staticCudnnCaveat =
    " has cuDNN linked in statically, so its calls cannot be checked. Link it with libcudnn.so instead.";
/// Whether no cuDNN was out of sight, and no results were lost.
bool missesNothing(const Report& report);
/// The same, and calls were seen.
bool coversTheProgram(const Report& report);
/// "1 error, 0 warnings". It never sounds clean where the program was not covered.
std::string verdictText(const Report& report);
/// The libraries' versions, and how much was known.
std::vector<std::string> factsOf(const Report& report);
/// Sentences on what went unchecked or was suppressed.
std::vector<std::string> remarksOn(const Report& report);
/// The closing lines: any profile with its advice, the counts, and what went unchecked.
std::string summaryText(const Report& report, bool colour);
/// For a run that has found nothing: a line on the modes that would look further. Else empty.
/// `prefix` is what the user types before the name of an option.
std::string hintText(const Report& report, std::string_view prefix);
/// For a program that failed with no error found: the last query or graph that cuDNN refused, which may be why.
std::string lastRefusalText(const Report& report, bool colour);
/// A line from cudnncheck itself, not about a call.
std::string noticeText(std::string_view message);

std::string ruleText(const Rule& rule);
std::string rulesMarkdown(std::span<const Rule* const> rules);

/// A paragraph in lines of 100 letters.
std::string wrapped(std::string_view text);
/// Replaces control characters, so that a path or a symbol cannot steer the terminal.
std::string printable(std::string_view text);
/// Bytes that are not UTF-8 become U+FFFD.
std::string validUtf8(std::string_view text);

}  // namespace cudnncheck
