// `cudnncheck rules`: lists or searches the rules, or explains one.
#include <fmt/format.h>

#include <sstream>

#include "checker/rules/catalog.h"
#include "reports/json.h"
#include "reports/text.h"
#include "reports/typed_words.h"
#include "runner/commands.h"
#include "runner/outputs.h"

namespace cudnncheck {
namespace {

/// So that "nan" finds "NaNs", and not "resonance".
bool hasWordStartingWith(std::string_view text, const std::string& start) {
  const std::string lower = normalised(text);
  for (size_t at = lower.find(start); at != std::string::npos; at = lower.find(start, at + 1))
    if (at == 0 || std::isalnum(static_cast<unsigned char>(lower[at - 1])) == 0) return true;
  return false;
}

/// The one with that id, or else those that speak of all these words.
std::vector<const Rule*> findRules(const std::string& typed) {
  if (const Rule* rule = findRule(ruleIdOf(typed))) return {rule};
  std::vector<const Rule*> found = catalog().rules;
  std::istringstream words(normalised(typed));
  for (std::string word; words >> word;)
    std::erase_if(found, [&](const Rule* rule) {
      return !hasWordStartingWith(fmt::format("{} {} {}", rule->id, rule->title, rule->explanation), word);
    });
  if (found.empty()) throw UsageError(noSuchRule(typed));
  return found;
}

}  // namespace

int rulesCommand(const std::string& words, const std::string& jsonPath, bool markdown) {
  const std::vector<const Rule*> rules = findRules(words);
  if (!jsonPath.empty())
    writeFile(jsonPath, rulesJson(rules));
  else if (markdown)
    fmt::print("{}", rulesMarkdown(rules));
  else if (rules.size() == 1)
    fmt::print("{}", ruleText(*rules.front()));
  else
    for (const Rule* rule : rules) fmt::print("{:<31}{:<9}{}\n", rule->id, severityName(rule->severity), rule->title);
  return Clean;
}

}  // namespace cudnncheck
