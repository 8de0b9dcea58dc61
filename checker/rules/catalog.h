// Every rule, and when its check runs.
#pragma once

#include <vector>

#include "checker/model/occupancy.h"
#include "checker/rules/findings.h"

namespace cudnncheck {

enum class Stage : uint8_t {
  Before,     // before the call is forwarded
  Accepted,   // after it succeeded
  Refused,    // after it was refused, in the catalog's order, until one finds a certain cause
  Suspected,  // the same for likely causes, once a fix has been searched for
};

inline constexpr size_t stageCount = static_cast<size_t>(Stage::Suspected) + 1;

class History;

/// What other calls have left behind, or are doing right now.
struct OtherCalls {
  const History& history;
  uint64_t convolution = 0;  // this call's `convolutionKey`
  Occupant onHandle, onPlan;
};

/// The type of its function says what it reads, and so how often it runs.
struct Check {
  /// Once for each different settings at a call site, unless it finds something.
  using OnSettings = void (*)(const Settings&, Findings&);
  /// On every call but an exact repeat: it also sees addresses, memory, host scalars and results.
  using OnBuffers = void (*)(const Call&, Findings&);
  /// The same.
  using OnHistory = void (*)(const Call&, const OtherCalls&, Findings&);

  Stage stage;
  std::variant<OnSettings, OnBuffers, OnHistory> run;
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
RuleSet frameworkTensorRules();
RuleSet sizeRules();
RuleSet alignmentRules();
RuleSet overlapRules();
RuleSet scalarRules();
RuleSet valueRules();
RuleSet setterRules();
RuleSet passRules();
RuleSet algorithmRules();
RuleSet convolutionShapeRules();
RuleSet convolutionSupportRules();
RuleSet normalizationRules();
RuleSet singleValueRules();
RuleSet layerRules();
RuleSet tensorOperationRules();
RuleSet recurrentRules();
RuleSet sequenceRules();
RuleSet agreementRules();
RuleSet spaceRules();
RuleSet blasRules();
RuleSet descriptorLifeRules();
RuleSet attributeRules();
RuleSet operationShapeRules();
RuleSet uidRules();
RuleSet operandRules();
RuleSet attentionRules();
RuleSet planSearchRules();
RuleSet defectRules();
RuleSet contentRules();
RuleSet streamRules();
RuleSet kernelRules();
RuleSet indexRules();
RuleSet resultRules();
RuleSet adviceRules();
RuleSet planningRules();
RuleSet alternativeRules();
RuleSet leakRules();
RuleSet installationRules();
RuleSet failureRules();

const RuleSet& catalog();
const Rule* findRule(std::string_view id);

template <Role... roles>
bool takes(const Function& function) {
  return std::any_of(function.params.begin(), function.params.end(),
                     [](const Param& param) { return ((param.role == roles) || ...); });
}

template <Family... families>
bool isOf(const Function& function) {
  return ((function.family == families) || ...);
}

template <Family family, Pass pass>
bool isPassOf(const Function& function) {
  return function.family == family && function.pass == pass;
}

template <Step... steps>
bool isStep(const Function& function) {
  return ((function.step == steps) || ...);
}

inline bool convolves(const Function& f) {
  return f.purpose == Purpose::Compute && f.has(arg::convDesc) && f.has(arg::algo);
}
/// Whether it can use the states of a dropout descriptor, which its second parameter then is or refers to.
inline bool drawsRandomNumbers(const Function& f) {
  return f.purpose == Purpose::Compute && !f.isBackward() &&
         (f.has(arg::dropoutDesc) || f.has(arg::rnnDesc) || f.has(arg::attnDesc));
}

}  // namespace cudnncheck
