#include "interpose/verify/other_plans.h"

#include <list>

#include "checker/model/object.h"

namespace cudnncheck::verify {
namespace {

const std::vector<Setting>& settingsOf(const Backend& descriptor) {
  return descriptor.recipe ? descriptor.recipe->settings : descriptor.settings;
}

const Backend* graphBehind(const Backend* descriptor) {
  if (!descriptor || descriptor->kind == BackendKind::Graph) return descriptor;
  if (descriptor->recipe && descriptor->recipe->source) return graphBehind(backendOf(descriptor->recipe->source));
  for (const Setting& setting : settingsOf(*descriptor))
    for (const ObjectRef& part : setting.parts)
      if (const Backend* graph =
              setting.attribute != Attribute::PlanKernelCache ? graphBehind(backendOf(part)) : nullptr)
        return graph;
  return nullptr;
}

template <class Element, class Convert = std::identity>
bool setAs(BackendDescriptor& descriptor, const Setting& setting, Convert convert = {}) {
  std::vector<Element> elements;
  for (const int64_t value : setting.values) elements.push_back(static_cast<Element>(convert(value)));
  return descriptor.set(setting.attribute, setting.type, elements, setting.type == AttributeType::Fraction ? 2 : 1);
}

/// Its descriptors go in the reverse of their order.
class Rebuilder {
 public:
  Rebuilder(Binding& library, uint64_t handle) : library_(library), handle_(handle) {}
  Rebuilder(const Rebuilder&) = delete;
  Rebuilder& operator=(const Rebuilder&) = delete;
  ~Rebuilder() {
    while (!made_.empty()) made_.pop_front();
  }

  BackendDescriptor& create(BackendKind kind) { return made_.emplace_front(library_, kind); }

  /// Null if cuDNN refuses.
  BackendDescriptor* rebuild(const Backend* model) {
    if (!model) return nullptr;
    if (const auto known = rebuilt_.find(model); known != rebuilt_.end()) return known->second;
    BackendDescriptor& descriptor = create(model->kind);
    const bool isSet =
        std::ranges::all_of(settingsOf(*model), [&](const Setting& setting) { return set(descriptor, setting); });
    return rebuilt_[model] = isSet && descriptor.finalize() ? &descriptor : nullptr;
  }

 private:
  bool set(BackendDescriptor& descriptor, const Setting& setting) {
    if (setting.type == AttributeType::Handle)
      return descriptor.set(setting.attribute, setting.type, std::array{handle_});
    if (setting.type == AttributeType::Descriptor) {
      std::vector<uint64_t> parts;
      for (const ObjectRef& part : setting.parts) {
        const BackendDescriptor* own = rebuild(backendOf(part));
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

  Binding& library_;
  uint64_t handle_;
  std::list<BackendDescriptor> made_;
  std::map<const Backend*, BackendDescriptor*> rebuilt_;
};

}  // namespace

bool forEachOtherPlan(const Backend& plan, int64_t engine, uint64_t handle, Binding& library,
                      const PlanVisitor& visit) {
  constexpr int32_t modeA = 3, fallback = 2;  // cudnnBackendHeurMode_t
  constexpr size_t mostProposals = 16;
  Rebuilder own(library, handle);
  const BackendDescriptor* graph = own.rebuild(graphBehind(&plan));
  if (!graph) return false;
  std::set<int64_t> tried{engine};
  for (const int32_t mode : {modeA, fallback}) {
    BackendDescriptor& heuristics = own.create(BackendKind::Heuristics);
    std::vector<uint64_t> configs(mostProposals);
    for (uint64_t& config : configs) config = own.create(BackendKind::EngineConfig).address();
    if (!heuristics.link(Attribute::HeuristicsGraph, *graph) ||
        !heuristics.set(Attribute::HeuristicsMode, AttributeType::HeuristicsMode, std::array{mode}) ||
        !heuristics.finalize() || !heuristics.get(Attribute::HeuristicsResults, AttributeType::Descriptor, configs))
      continue;
    for (const uint64_t config : configs) {
      BackendDescriptor &proposed = own.create(BackendKind::Engine), &other = own.create(BackendKind::Plan);
      const auto index =
          proposed.fillFrom(config, Attribute::ConfigEngine) ? proposed.number(Attribute::EngineIndex) : std::nullopt;
      if (index && tried.insert(*index).second &&
          other.set(Attribute::PlanHandle, AttributeType::Handle, std::array{handle}) &&
          other.set(Attribute::PlanConfig, AttributeType::Descriptor, std::array{config}) && other.finalize() &&
          visit(other, *index))
        return true;
    }
  }
  return true;
}

}  // namespace cudnncheck::verify
