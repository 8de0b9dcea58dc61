#include "calling/graph_builder.h"

#include <algorithm>
#include <set>

#include "checker/model/object.h"

namespace cudnncheck {
namespace {

template <class Element, class Convert = std::identity>
bool setAs(BackendDescriptor& descriptor, const Setting& setting, Convert convert = {}) {
  std::vector<Element> elements;
  for (const int64_t value : setting.values) elements.push_back(static_cast<Element>(convert(value)));
  return descriptor.set(setting.attribute, setting.type, elements, setting.type == AttributeType::Fraction ? 2 : 1);
}

}  // namespace

bool GraphBuilder::set(BackendDescriptor& descriptor, const Setting& setting) {
  if (setting.type == AttributeType::Handle)
    return descriptor.set(setting.attribute, setting.type, std::array{handle_});
  if (setting.type == AttributeType::Descriptor) {
    std::vector<uint64_t> parts;
    for (const ObjectRef& part : setting.parts) {
      const BackendDescriptor* own = build(backendOf(part));
      if (!own) return false;
      parts.push_back(own->address());
    }
    return descriptor.set(setting.attribute, setting.type, parts);
  }
  switch (elementOf(setting.type)) {
    case CType::Int32: return setAs<int32_t>(descriptor, setting);
    case CType::Float:
      return setAs<float>(descriptor, setting, [](int64_t bits) { return std::bit_cast<double>(bits); });
    case CType::Int64:
    case CType::Double: return setAs<int64_t>(descriptor, setting);
    default: return setting.type == AttributeType::Boolean && setAs<uint8_t>(descriptor, setting);
  }
}

BackendDescriptor* GraphBuilder::build(const Backend* model) {
  if (!model) return nullptr;
  if (const auto known = built_.find(model); known != built_.end()) return known->second;
  BackendDescriptor& descriptor = create(model->kind);
  const bool isSet =
      std::ranges::all_of(model->givenSettings(), [&](const Setting& setting) { return set(descriptor, setting); });
  return built_[model] = isSet && descriptor.finalize() ? &descriptor : nullptr;
}

bool GraphBuilder::anyPlan(const BackendDescriptor& graph, int64_t leftOut,
                           const std::function<bool(const ProposedPlan&)>& visit, size_t mostProposals) {
  std::set<int64_t> tried{leftOut};
  for (const HeuristicsMode mode : {HeuristicsMode::A, HeuristicsMode::Fallback}) {
    BackendDescriptor& heuristics = create(BackendKind::Heuristics);
    std::vector<uint64_t> configs(mostProposals);
    for (uint64_t& config : configs) config = create(BackendKind::EngineConfig).address();
    if (!heuristics.link(Attribute::HeuristicsGraph, graph) ||
        !heuristics.set(Attribute::HeuristicsMode, AttributeType::HeuristicsMode, std::array{mode}) ||
        !heuristics.finalize() || !heuristics.get(Attribute::HeuristicsResults, AttributeType::Descriptor, configs))
      continue;
    for (const uint64_t config : configs) {
      BackendDescriptor &proposed = create(BackendKind::Engine), &plan = create(BackendKind::Plan);
      const auto index =
          proposed.fillFrom(config, Attribute::ConfigEngine) ? proposed.number(Attribute::EngineIndex) : std::nullopt;
      if (index && !tried.contains(*index) &&
          plan.set(Attribute::PlanHandle, AttributeType::Handle, std::array{handle_}) &&
          plan.set(Attribute::PlanConfig, AttributeType::Descriptor, std::array{config}) && plan.finalize() &&
          tried.insert(*index).second && visit({plan, *index, mode}))
        return true;
    }
  }
  return false;
}

}  // namespace cudnncheck
