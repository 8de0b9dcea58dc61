// `cudnncheck rules`: lists the rules, or explains one.
#include <fmt/format.h>

#include "checker/rules/catalog.h"
#include "reports/json.h"
#include "reports/text.h"
#include "runner/commands.h"
#include "runner/outputs.h"

namespace cudnncheck {
namespace {

const Rule* requireRule(const std::string& typed) {
  std::string id = normalised(typed);
  std::replace(id.begin(), id.end(), '_', '-');
  if (const Rule* rule = findRule(id)) return rule;
  std::vector<std::string_view> ids;
  for (const Rule* rule : catalog().rules) ids.push_back(rule->id);
  throw UsageError(fmt::format("there is no rule '{}'; did you mean '{}'?", typed, nearest(id, ids)));
}

}  // namespace

int rulesCommand(const std::string& id, const std::string& jsonPath, bool markdown) {
  const std::vector<const Rule*> rules = id.empty() ? catalog().rules : std::vector{requireRule(id)};
  if (!jsonPath.empty())
    writeFile(jsonPath, rulesJson(rules));
  else if (markdown)
    fmt::print("{}", rulesMarkdown(rules));
  else if (!id.empty())
    fmt::print("{}", ruleText(*rules.front()));
  else
    for (const Rule* rule : rules) fmt::print("{:<31}{:<9}{}\n", rule->id, severityName(rule->severity), rule->title);
  return Clean;
}

}  // namespace cudnncheck
