// What the model knows of a backend descriptor.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "checker/api/attributes.h"

namespace cudnncheck {

struct BackendRecipe;
struct Graph;
struct Object;

enum class Phase : uint8_t {
  Open,
  Refused,  // by cudnnBackendFinalize, or left empty by cudnnBackendGetAttribute
  Finalized,
  Filled,  // by cudnnBackendGetAttribute, with settings that the model does not see
};

struct Setting {
  Attribute attribute;
  std::vector<int64_t> values;  // zeros for the addresses of a variant pack, which its Object has
  /// The handles or descriptors that `values` names, as they were then: cuDNN copies a descriptor when it is set.
  std::vector<std::shared_ptr<const Object>> parts;
  AttributeType type{};  // as it was given
};

struct Backend {
  BackendKind kind = BackendKind::None;
  Phase phase = Phase::Open;
  bool followsFailure = false;  // an attribute or a part was refused, which is why it may be refused too
  bool followsError = false;    // cuDNN has accepted a mistake in it that is already reported
  std::vector<Setting> settings;
  std::shared_ptr<const Graph> graph;  // that it is, or was made for

  std::shared_ptr<const BackendRecipe> recipe;  // only for the options save and verify

  // Of a plan.
  bool isLoaded = false;   // from its serialised form
  bool isOnTrial = false;  // a library has built it and not yet run it, and may swallow its failure
  bool usesTf32 = false;
  int32_t device = -1;
  int64_t workspaceBytes = -1;

  [[nodiscard]] bool isReady() const { return phase == Phase::Finalized || phase == Phase::Filled; }
  [[nodiscard]] const Setting* find(Attribute attribute) const {
    for (const Setting& setting : settings)
      if (setting.attribute == attribute) return &setting;
    return nullptr;
  }
  [[nodiscard]] std::span<const int64_t> list(Attribute attribute) const {
    const Setting* setting = find(attribute);
    return setting ? std::span(setting->values) : std::span<const int64_t>();
  }
  [[nodiscard]] int64_t number(Attribute attribute, int64_t otherwise) const {
    const auto values = list(attribute);
    return values.empty() ? otherwise : values.front();
  }
  void set(Setting setting);
  /// Also once it has been finalized, if it has a recipe.
  [[nodiscard]] const std::vector<Setting>& givenSettings() const;
};

/// How a descriptor was made, where its settings no longer say so.
struct BackendRecipe {
  std::vector<Setting> settings;
  std::string serialisedGraph;  // of a loaded plan
  // Of one that cudnnBackendGetAttribute has filled.
  std::shared_ptr<const Object> source;
  Attribute attribute{};
  int64_t place = 0;
};

/// Null unless it is a live backend descriptor.
const Backend* backendOf(const Object* object);
inline const Backend* backendOf(const std::shared_ptr<const Object>& object) { return backendOf(object.get()); }

}  // namespace cudnncheck
