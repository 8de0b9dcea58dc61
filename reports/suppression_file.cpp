#include "reports/suppression_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "checker/rules/catalog.h"
#include "reports/options.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

constexpr size_t largestSuppressionFile = 1 << 20, longestSuppressionLine = 1024;

std::string rulePattern(std::string_view typed) {
  std::string pattern = normalised(typed);
  std::replace(pattern.begin(), pattern.end(), '_', '-');
  std::vector<std::string_view> ids;
  for (const Rule* rule : catalog().rules) ids.push_back(rule->id);
  if (std::none_of(ids.begin(), ids.end(), [&](std::string_view id) { return matchesPattern(pattern, id); }))
    throw std::runtime_error(fmt::format("there is no rule '{}'; did you mean '{}'?", typed, nearest(pattern, ids)));
  return pattern;
}

void readCondition(std::string_view line, Suppression& entry) {
  const size_t equals = line.find('=');
  const std::string key = normalised(line.substr(0, equals));
  if (equals == std::string_view::npos || (key != "rule" && key != "function" && key != "frame"))
    throw std::runtime_error("expected [a name], or one of rule = ..., function = ... and frame = ...");
  std::string_view value = trimmed(line.substr(equals + 1));
  if (value.size() > 1 && (value.front() == '"' || value.front() == '\'') && value.back() == value.front())
    value = value.substr(1, value.size() - 2);
  if (value.empty()) throw std::runtime_error(key + " has no value");
  if (value.find(" #") != std::string_view::npos) throw std::runtime_error("a comment needs a line of its own");
  if (key == "frame") return void(entry.frames.emplace_back(value));
  std::string& field = key == "rule" ? entry.rule : entry.function;
  if (!field.empty()) throw std::runtime_error(fmt::format("a second {}: start another [entry] for it", key));
  field = key == "rule" ? rulePattern(value) : value;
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

/// By names, which outlast a rebuild as lines and offsets do not.
Suppression suppressionOf(const Finding& finding) {
  constexpr size_t mostFrames = 3;
  Suppression entry{fmt::format("{} in {}", finding.rule, patternOf(finding.function)), finding.rule,
                    patternOf(finding.function)};
  if (finding.stack.empty()) return entry;
  for (const Frame* frame = &ownFrame(finding.stack); frame != finding.stack.data() + finding.stack.size(); ++frame) {
    const std::string name =
        frame->function.empty() ? std::filesystem::path(frame->module).filename().string() : frame->function;
    if (!name.empty() && entry.frames.size() < mostFrames) entry.frames.push_back(patternOf(name));
  }
  if (!entry.frames.empty()) entry.name += " from " + entry.frames.front();
  return entry;
}

}  // namespace

std::vector<Suppression> parseSuppressions(std::string_view text, const std::string& name) {
  std::vector<Suppression> entries;
  size_t number = 0, heading = 0;
  const auto closeEntry = [&] {
    if (entries.empty() || !entries.back().rule.empty() || !entries.back().function.empty() ||
        !entries.back().frames.empty())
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
        entries.push_back({title.empty() ? fmt::format("line {}", number) : std::string(title)});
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
    for (const std::string& frame : entry.frames) text += fmt::format("frame = {}\n", frame);
  }
  return text;
}

}  // namespace cudnncheck
