// Every rule, and when its check runs.
#pragma once

#include <vector>

#include "checker/rules/findings.h"

namespace cudnncheck {

enum class Stage : uint8_t {
  Before,      // before the call is forwarded
  Refused,     // after it failed, unless an error already explains that
  LastResort,  // the same, in the catalog's order, until one has something to say
  Probed,      // after a failure that is an answer
};

inline constexpr size_t stageCount = static_cast<size_t>(Stage::Probed) + 1;

struct Check {
  Stage stage;
  void (*run)(const Call&, Findings&);
  bool (*appliesTo)(const Function&) = nullptr;  // null: every function
};

/// What one file in this folder contributes.
struct RuleSet {
  std::vector<const Rule*> rules;
  std::vector<Check> checks;
};

RuleSet objectRules();
RuleSet residencyRules();
RuleSet deviceRules();
RuleSet sizeRules();
RuleSet alignmentRules();
RuleSet overlapRules();
RuleSet scalarRules();
RuleSet valueRules();
RuleSet failureRules();

const RuleSet& catalog();
const Rule* findRule(std::string_view id);

template <Role... roles>
bool takes(const Function& function) {
  return std::any_of(function.params.begin(), function.params.end(),
                     [](const Param& param) { return ((param.role == roles) || ...); });
}

}  // namespace cudnncheck
