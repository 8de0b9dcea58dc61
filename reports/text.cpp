#include "reports/text.h"

#include <fmt/color.h>

#include <map>

#include "checker/model/describe.h"
#include "checker/ranks.h"
#include "checker/rules/failures.h"
#include "reports/profile/profile_text.h"

namespace cudnncheck {
namespace {

std::string styled(std::string_view text, const fmt::text_style& style, bool colour) {
  return colour ? fmt::format(style, "{}", text) : std::string(text);
}

fmt::text_style styleOf(Severity severity) {
  using fmt::terminal_color;
  if (severity == Severity::Error) return fmt::emphasis::bold | fg(terminal_color::red);
  return fmt::emphasis::bold | fg(severity == Severity::Warning ? terminal_color::yellow : terminal_color::cyan);
}

std::string stackText(const Stack& stack) {
  std::string text = isBackwardPass(stack) ? "    its forward pass was at:\n" : "";
  const std::vector<const Frame*> shown = framesToShow(stack);
  for (size_t place = 0; place < shown.size(); ++place)
    text += fmt::format("    #{} {}\n", place, printable(frameText(*shown[place])));
  if (shown.size() < stack.size())
    text += fmt::format("    ({} left out)\n", counted(std::ssize(stack) - std::ssize(shown), "frame"));
  return text;
}

std::string explanationOf(const Rule& rule) {
  return fmt::format("{}{}", rule.explanation,
                     rule.reaction == Reaction::Refuses ? "" : " The library may accept this mistake in silence.");
}

std::string amount(uint64_t count, std::string_view noun) { return counted(static_cast<int64_t>(count), noun); }

void addCoverage(const Coverage& covered, std::vector<std::string>& remarks) {
  remarks.push_back(fmt::format("The option verify scanned {}, and recomputed {} of them, in {}.",
                                amount(covered.scannedCalls, "call"), covered.recomputedCalls,
                                amount(covered.recomputedConfigurations, "configuration")));
  for (const auto& [reason, count] : covered.otherConfigurations)
    remarks.push_back(fmt::format("It did not recompute {}: {}.", amount(count, "configuration"), reason));
  for (const auto& [reason, count] : covered.unscannedCalls)
    remarks.push_back(fmt::format("It did not scan {}: {}.", amount(count, "call"), reason));
}

}  // namespace

std::string wrapped(std::string_view text) {
  constexpr size_t width = 100;
  std::string lines;
  while (!text.empty()) {
    const size_t end = text.size() <= width ? text.size() : std::min(text.rfind(' ', width), text.size());
    lines += fmt::format("{}\n", text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string printable(std::string_view text) {
  std::string safe(text);
  std::replace_if(
      safe.begin(), safe.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, '?');
  return safe;
}

std::string positionText(const Frame& frame) {
  if (!frame.file.empty()) return fmt::format("{}:{}", baseName(frame.file), frame.line);
  const std::string address = fmt::format("{}+{:#x}", baseName(frame.module), frame.offset);
  return frame.function.empty() ? address : fmt::format("{} ({})", frame.function, address);
}

std::string frameText(const Frame& frame) {
  return frame.file.empty() ? positionText(frame) : fmt::format("{} {}", frame.function, positionText(frame));
}

std::string positionText(const Stack& frames) {
  const Frame& own = ownFrame(frames);
  return baseName(own.module).starts_with("libffi") ? "a call through ctypes or cffi" : positionText(own);
}

std::string placeText(const Finding& finding) {
  const std::string layer = layerOf(finding.stack);
  if (layer.empty() && !isBackwardPass(finding.stack)) return finding.function;
  const std::string pass = layer.empty() ? "a backward pass" : "the backward pass of ";
  return fmt::format("{}{} ({}{}{})", isBackwardPass(finding.stack) ? pass : "", layer, finding.operation,
                     finding.operation.empty() ? "" : ", ", finding.function);
}

std::string headlineText(const Finding& finding, bool colour) {
  const std::string place = placeText(finding);
  const std::string title = printable(finding.rule + (place.empty() ? "" : " in " + place));
  return fmt::format("cudnncheck: {} {}{}{}\n",
                     styled(fmt::format("{}:", severityName(finding.severity)), styleOf(finding.severity), colour),
                     styled(title, fmt::emphasis::bold, colour),
                     finding.ranks.empty() ? "" : " on " + rankNames(finding.ranks),
                     finding.count > 1 ? fmt::format(" ({} times)", finding.count) : "");
}

std::string findingText(const Finding& finding, bool colour) {
  std::string text = fmt::format("{}  {}\n", headlineText(finding, colour), printable(finding.message));
  for (const std::string& detail : finding.details) text += fmt::format("  {}\n", printable(detail));
  text += fmt::format("  {} {}\n", styled("fix:", fg(fmt::terminal_color::green), colour), printable(finding.fix));
  text += stackText(finding.stack);
  for (const RelatedStack& related : finding.related)
    text += fmt::format("  {} at:\n{}", printable(related.what), stackText(related.stack));
  return text;
}

std::string noticeText(std::string_view message) { return fmt::format("cudnncheck: {}\n", printable(message)); }

std::string hintText(const Report& report, std::string_view prefix) {
  if (!coversTheProgram(report) || report.count(Severity::Error) + report.count(Severity::Warning) != 0) return {};
  if (report.profile) return {};
  if (report.verified) return noticeText(fmt::format("If the program is slow, {}profile shows why.", prefix));
  return noticeText(fmt::format(
      "To look further, {0}verify finds NaNs and wrong results, and {0}profile shows what is slow.", prefix));
}

std::string lastRefusalText(const Report& report, bool colour) {
  const auto last = std::find_if(report.findings.rbegin(), report.findings.rend(), isRefusedQuery);
  if (last == report.findings.rend() || report.count(Severity::Error) != 0) return {};
  const bool searchesFix = last->function != "cudnnBackendExecute";
  return noticeText(fmt::format("The program failed, perhaps because of this.{}",
                                searchesFix ? " With the option notes, a fix is searched for." : "")) +
         findingText(*last, colour);
}

/// A saved finding may come with no call.
bool coversTheProgram(const Report& report) {
  return (report.counts.calls != 0 || !report.findings.empty()) && missesNothing(report);
}

bool missesNothing(const Report& report) {
  return report.losses.empty() &&
         std::none_of(report.caveats.begin(), report.caveats.end(),
                      [](const std::string& caveat) { return caveat.ends_with(staticCudnnCaveat); });
}

std::string verdictText(const Report& report) {
  if (!coversTheProgram(report) && report.count(Severity::Error) + report.count(Severity::Warning) == 0)
    return !report.losses.empty()     ? "The results are incomplete"
           : report.counts.calls == 0 ? "Nothing was checked"
                                      : "cuDNN was not checked";
  const size_t notes = report.count(Severity::Note);
  return fmt::format("{}{}, {}{}", report.losses.empty() ? "" : "At least ",
                     amount(report.count(Severity::Error), "error"), amount(report.count(Severity::Warning), "warning"),
                     notes == 0 ? "" : ", " + amount(notes, "note"));
}

std::vector<std::string> remarksOn(const Report& report) {
  std::vector<std::string> remarks;
  for (const Library& library : report.libraries)
    if (library.name == libraryName(Api::Cudnn) && library.version / 100 > newestKnownCudnn / 100)
      remarks.push_back(
          fmt::format("cuDNN {} is newer than {}, the last that cudnncheck knows. Its defects are not known, and what "
                      "it adds goes unchecked.",
                      versionName(library.version), versionName(newestKnownCudnn)));
  for (const Library& library : report.libraries)
    if (!library.unknownFunctions.empty())
      remarks.push_back(fmt::format("cuDNN {} has {} that cudnncheck does not know, and passes on unchecked: {}",
                                    versionName(library.version), amount(library.unknownFunctions.size(), "function"),
                                    fmt::join(library.unknownFunctions, ", ")));
  remarks.insert(remarks.end(), report.caveats.begin(), report.caveats.end());
  if (report.verified) addCoverage(*report.verified, remarks);
  if (report.profile) std::ranges::copy(remarksOn(*report.profile), std::back_inserter(remarks));
  constexpr uint64_t enoughToTell = 10;
  if (report.counts.exactPointers < report.counts.pointers / enoughToTell)
    remarks.emplace_back(
        "Most buffers seem to lie in a memory pool, where an overrun is not seen. For JAX, the option "
        "exact_bounds mends that.");
  size_t unused = 0;
  for (const std::string& name : report.suppressions)
    if (const uint64_t hits = report.hitsOf(name))
      remarks.push_back(fmt::format("Suppressed {}: {}", hits == 1 ? "once" : amount(hits, "time"), name));
    else
      ++unused;
  if (unused != 0) remarks.push_back(amount(unused, "suppression") + " matched nothing.");
  remarks.insert(remarks.end(), report.losses.begin(), report.losses.end());
  return remarks;
}

std::vector<std::string> factsOf(const Report& report) {
  std::map<std::string, std::set<std::string>, std::greater<>> versions;
  for (const Library& library : report.libraries) versions[library.name].insert(versionName(library.version));
  const Counts& counts = report.counts;
  std::vector<std::string> facts;
  if (const auto ranks = ranksOf(report); !ranks.empty()) facts.push_back(rankNames(ranks));
  for (const auto& [name, numbers] : versions) facts.push_back(fmt::format("{} {}", name, fmt::join(numbers, " and ")));
  if (counts.pointers != 0)
    facts.push_back(
        fmt::format("bounds known for {} of {}", counts.boundedPointers, amount(counts.pointers, "pointer")));
  if (counts.pointers != 0 && counts.exactPointers < counts.boundedPointers)
    facts.back() += fmt::format(", exact for {}", counts.exactPointers);
  if (counts.tensorPointers != 0) facts.back() += fmt::format(", type and strides for {}", counts.tensorPointers);
  if (counts.loadedPlanRuns != 0)
    facts.push_back(fmt::format("{} of loaded plans", amount(counts.loadedPlanRuns, "run")));
  if (counts.unknownPlanRuns != 0)
    facts.push_back(fmt::format("tensors unknown in {}", amount(counts.unknownPlanRuns, "run")));
  return facts;
}

std::string summaryText(const Report& report, bool colour) {
  std::string text = report.profile ? profileText(*report.profile) : "";
  for (const Finding& finding : report.findings)
    if (finding.gain && !finding.isSuppressed()) text += findingText(finding, colour);
  for (const auto& sentences : {remarksOn(report), describeOddRanks(report)})
    for (const std::string& sentence : sentences) text += noticeText(sentence);
  const std::vector<std::string> facts = factsOf(report);
  const auto style = report.count(Severity::Error) != 0 ? styleOf(Severity::Error) : fmt::emphasis::bold;
  return text + fmt::format("cudnncheck: {}{} {}{}\n", styled(verdictText(report), style, colour),
                            coversTheProgram(report) ? " in" : ": it saw", amount(report.counts.calls, "call"),
                            facts.empty() ? "" : printable(fmt::format(" ({})", fmt::join(facts, "; "))));
}

std::string rulesMarkdown(std::span<const Rule* const> rules) {
  std::string text =
      "# Rules\n\nGenerated by `cudnncheck rules --markdown`. `cudnncheck rules ID` prints one.\n\n"
      "| Rule | Severity | What it reports |\n|---|---|---|\n";
  for (const Rule* rule : rules)
    text += fmt::format("| [{0}](#{0}) | {1} | {2} |\n", rule->id, severityName(rule->severity), rule->title);
  for (const Rule* rule : rules)
    text +=
        fmt::format("\n## {}\n\n{}\n{}", rule->id, wrapped(fmt::format("{}. {}", rule->title, explanationOf(*rule))),
                    wrapped(fmt::format("Source: {}.", rule->source)));
  return text;
}

std::string ruleText(const Rule& rule) {
  return fmt::format("{} ({})\n{}.\n\n{}\n{}", rule.id, severityName(rule.severity), rule.title,
                     wrapped(explanationOf(rule)), wrapped(fmt::format("Source: {}", rule.source)));
}

}  // namespace cudnncheck
