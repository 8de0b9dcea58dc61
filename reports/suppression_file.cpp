#include "reports/suppression_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "checker/rules/catalog.h"
#include "reports/text.h"
#include "reports/typed_words.h"

namespace cudnncheck {
namespace {

constexpr size_t largestSuppressionFile = 1 << 20, longestSuppressionLine = 1024;

std::string rulePattern(std::string_view typed) {
  std::string pattern = ruleIdOf(typed);
  if (std::ranges::none_of(catalog().rules, [&](const Rule* rule) { return matchesPattern(pattern, rule->id); }))
    throw std::runtime_error(noSuchRule(typed));
  return pattern;
}

/// "x,y" and "x , y" are "x, y".
std::string listPattern(std::string_view typed) {
  const size_t comma = typed.find(',');
  const std::string first(trimmed(typed.substr(0, comma)));
  return comma == std::string_view::npos ? first : first + ", " + listPattern(typed.substr(comma + 1));
}

void readCondition(std::string_view line, Suppression& entry) {
  const size_t equals = line.find('=');
  const std::string key = normalised(line.substr(0, equals));
  constexpr std::array<std::string_view, 7> keys{"rule", "function", "arguments", "layer", "pass", "frame", "caller"};
  if (equals == std::string_view::npos || std::find(keys.begin(), keys.end(), key) == keys.end())
    throw std::runtime_error(fmt::format("expected [a name], or one of {} = ...", fmt::join(keys, " = ..., ")));
  std::string_view value = trimmed(line.substr(equals + 1));
  if (value.size() > 1 && (value.front() == '"' || value.front() == '\'') && value.back() == value.front())
    value = value.substr(1, value.size() - 2);
  if (value.empty()) throw std::runtime_error(key + " has no value");
  if (value.find(" #") != std::string_view::npos) throw std::runtime_error("a comment needs a line of its own");
  if (key == "pass" && normalised(value) != "backward") throw std::runtime_error("pass can only be backward");
  if (key == "pass") return void(entry.isForBackwardPass = true);
  if (key == "frame") return void(entry.frames.emplace_back(value));
  if (key == "caller") return void(entry.callers.emplace_back(value));
  std::string& field = key == "rule"       ? entry.rule
                       : key == "function" ? entry.function
                       : key == "layer"    ? entry.layer
                                           : entry.arguments;
  if (!field.empty()) throw std::runtime_error(fmt::format("a second {}: start another [entry] for it", key));
  field = key == "rule" ? rulePattern(value) : key == "arguments" ? listPattern(value) : std::string(value);
}

/// What cannot stand in a line of the file becomes a *.
std::string patternOf(std::string_view text) {
  constexpr size_t longest = 200;
  std::string pattern(text.substr(0, longest));
  const auto isUnfit = [](unsigned char letter) {
    return letter < ' ' || letter > '~' || letter == '#' || letter == '"' || letter == '\'';
  };
  std::replace_if(pattern.begin(), pattern.end(), isUnfit, '*');
  if (pattern.starts_with(' ')) pattern.front() = '*';
  return text.size() > longest || pattern.ends_with(' ') ? pattern + "*" : pattern;
}

/// Names outlast an edit, as lines and offsets do not.
std::string nameOf(const Frame& frame) {
  return patternOf(frame.function.empty() ? baseName(frame.module) : frame.function);
}

/// So much is done in these that the name alone would match other mistakes.
bool needsLine(const Frame& frame) {
  constexpr std::array<std::string_view, 5> general{"main", "<module>", "forward", "backward", "__call__"};
  return !frame.file.empty() && std::find(general.begin(), general.end(), frame.function) != general.end();
}

/// For a stack with no frame of the program's, such as a backward call's on a framework's own thread. Its innermost
/// frames are the same for every call of the kind.
std::vector<std::string> tellingFrames(const Stack& stack) {
  constexpr size_t innermost = 3, most = 8;
  std::vector<std::string> names;
  for (const Frame& frame : stack)
    if (const std::string name = nameOf(frame);
        !name.empty() && names.size() < most && (names.size() < innermost || matchesPattern("*backward*", name)))
      names.push_back(name);
  return names;
}

Suppression suppressionOf(const Finding& finding) {
  constexpr size_t mostCallers = 12;
  Suppression entry{fmt::format("{} in {}", patternOf(finding.rule), patternOf(finding.function)),
                    patternOf(finding.rule), patternOf(finding.function)};
  if (!finding.arguments.empty()) entry.arguments = patternOf(fmt::to_string(fmt::join(finding.arguments, ", ")));
  entry.layer = patternOf(layerOf(finding.stack));
  entry.isForBackwardPass = isBackwardPass(finding.stack);
  const std::vector<const Frame*> callers = callersIn(finding.stack);
  for (const Frame* frame : std::span(callers).first(std::min(callers.size(), mostCallers)))
    entry.callers.push_back(frame == callers.front() && needsLine(*frame)
                                ? patternOf(fmt::format("{}:{}", baseName(frame->file), frame->line))
                                : nameOf(*frame));
  if (callers.empty()) entry.frames = tellingFrames(finding.stack);
  const std::vector<std::string>& names = callers.empty() ? entry.frames : entry.callers;
  if (entry.isForBackwardPass) entry.name += " in the backward pass";
  if (!entry.layer.empty()) entry.name += " of " + entry.layer;
  if (!names.empty()) entry.name += " from " + names.front();
  if (callers.size() > 1) entry.name += " in " + names[1];
  return entry;
}

}  // namespace

std::vector<Suppression> parseSuppressions(std::string_view text, const std::string& name) {
  std::vector<Suppression> entries;
  size_t number = 0, heading = 0;
  const auto closeEntry = [&] {
    if (entries.empty() || !entries.back().rule.empty() || !entries.back().function.empty() ||
        entries.back().looksAtStack() || entries.back().namesOneMistake())
      return;
    number = heading;
    throw std::runtime_error("this entry has no condition; to suppress everything, write rule = *");
  };
  if (text.find('\0') != std::string_view::npos) throw std::runtime_error(name + " is not text in UTF-8");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  try {
    while (!text.empty()) {
      ++number;
      const size_t end = std::min(text.find_first_of("\r\n"), text.size());
      const std::string_view line = trimmed(text.substr(0, end));
      text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
      if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
      if (line.size() > longestSuppressionLine) throw std::runtime_error("the line is longer than 1024 bytes");
      if (line.starts_with('[') && line.ends_with(']')) {
        closeEntry();
        heading = number;
        const std::string_view title = trimmed(line.substr(1, line.size() - 2));
        entries.push_back({title.empty() ? fmt::format("line {}", number) : validUtf8(title)});
      } else if (entries.empty()) {
        throw std::runtime_error("an entry starts with [a name]");
      } else {
        readCondition(line, entries.back());
      }
    }
    closeEntry();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}:{}: {}", name, number, error.what()));
  }
  return entries;
}

std::vector<Suppression> readSuppressions(const std::string& path) {
  if (path.empty()) return {};
  std::ifstream file(path, std::ios::binary);
  std::string text(largestSuppressionFile + 1, 0);
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad())
    throw std::runtime_error(fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  if (!file.eof()) throw std::runtime_error(path + " is larger than 1 MiB, so it is no suppression file");
  text.resize(static_cast<size_t>(file.gcount()));
  return parseSuppressions(text, path);
}

std::string suppressionsToAdd(const Report& report, const std::string& path) {
  std::vector<Suppression> entries = readSuppressions(std::filesystem::is_regular_file(path) ? path : "");
  std::string text;
  for (const Finding& finding : report.findings) {
    if (!finding.isSerious() || suppressionFor(finding, entries)) continue;
    const Suppression& entry = entries.emplace_back(suppressionOf(finding));
    text += fmt::format("\n[{}]\n# {}\nrule = {}\nfunction = {}\n", entry.name, printable(finding.message), entry.rule,
                        entry.function);
    if (!entry.arguments.empty()) text += fmt::format("arguments = {}\n", entry.arguments);
    if (!entry.layer.empty()) text += fmt::format("layer = {}\n", entry.layer);
    if (entry.isForBackwardPass) text += "pass = backward\n";
    for (const std::string& caller : entry.callers) text += fmt::format("caller = {}\n", caller);
    for (const std::string& frame : entry.frames) text += fmt::format("frame = {}\n", frame);
  }
  return text;
}

}  // namespace cudnncheck
