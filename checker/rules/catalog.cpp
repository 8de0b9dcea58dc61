#include "checker/rules/catalog.h"

namespace cudnncheck {

const RuleSet& catalog() {
  static const RuleSet* const all = [] {
    auto* joined = new RuleSet;  // leaked: exit handlers still call cuDNN
    for (const auto part : {objectRules,
                            residencyRules,
                            deviceRules,
                            frameworkTensorRules,
                            sizeRules,
                            alignmentRules,
                            overlapRules,
                            scalarRules,
                            valueRules,
                            setterRules,
                            passRules,
                            algorithmRules,
                            convolutionShapeRules,
                            convolutionSupportRules,
                            normalizationRules,
                            singleValueRules,
                            layerRules,
                            tensorOperationRules,
                            recurrentRules,
                            sequenceRules,
                            agreementRules,
                            spaceRules,
                            blasRules,
                            descriptorLifeRules,
                            attributeRules,
                            operationShapeRules,
                            uidRules,
                            operandRules,
                            attentionRules,
                            planSearchRules,
                            defectRules,
                            contentRules,
                            streamRules,
                            kernelRules,
                            indexRules,
                            resultRules,
                            adviceRules,
                            planningRules,
                            alternativeRules,
                            leakRules,
                            installationRules,
                            failureRules}) {
      const RuleSet set = part();
      joined->rules.insert(joined->rules.end(), set.rules.begin(), set.rules.end());
      joined->checks.insert(joined->checks.end(), set.checks.begin(), set.checks.end());
    }
    return joined;
  }();
  return *all;
}

const Rule* findRule(std::string_view id) {
  for (const Rule* rule : catalog().rules)
    if (rule->id == id) return rule;
  return nullptr;
}

}  // namespace cudnncheck
