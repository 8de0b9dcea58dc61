#include "checker/model/graph/building.h"

#include "checker/model/graph/serialised.h"
#include "checker/model/updates.h"

namespace cudnncheck {
namespace {

/// The device of the handle among its settings. Device properties in its place leave that open.
std::optional<int32_t> deviceOf(const Backend& descriptor) {
  std::optional<int32_t> device;
  for (const Setting& setting : descriptor.settings)
    for (const ObjectRef& part : setting.parts) {
      if (const Handle* handle = part ? part->get<Handle>() : nullptr) return handle->device;
      if (const Backend* other = backendOf(part); other && other->kind == BackendKind::DeviceProperties) device = -1;
    }
  return device;
}

/// The entry at that place of lists that are stored one after the other, each behind its length.
Dims nthList(std::span<const int64_t> values, size_t index) {
  while (!values.empty() && values.front() >= 0 && values.front() < std::ssize(values)) {
    const auto entry = values.subspan(1, static_cast<size_t>(values.front()));
    if (index-- == 0) return Dims(entry);
    values = values.subspan(1 + entry.size());
  }
  return {};
}

std::shared_ptr<const Graph> assembleGraph(const Call& call) {
  const Backend& descriptor = *targetOf(call);
  auto graph = std::make_shared<Graph>();
  if (const Setting* operations = descriptor.find(Attribute::GraphOperations);
      operations && operations->parts.size() <= mostGraphParts)
    for (const ObjectRef& object : operations->parts) {
      const Backend* operation = backendOf(object);
      if (operation) graph->add(*operation);
      graph->isUnderstood &= operation != nullptr;
    }
  graph->isUnderstood &= !graph->operations.empty();
  graph->builtAt = call.site;
  graph->builtByLibrary = call.fromLibrary;
  graph->device = deviceOf(descriptor).value_or(-1);
  graph->complete();
  return graph;
}

void finalizePlan(const Call& call, Backend& plan) {
  plan.device = deviceOf(plan).value_or(plan.graph ? plan.graph->device : -1);
  plan.isOnTrial = call.fromLibrary;
  const Dims facts(call[arg::descriptor].values);
  if (facts.size() != 0) plan.workspaceBytes = facts[PlanWorkspace];
  plan.usesTf32 = facts[PlanUsesTf32] != 0;
}

}  // namespace

void Backend::set(Setting setting) {
  constexpr size_t usualCount = 4;
  for (Setting& earlier : settings)
    if (earlier.attribute == setting.attribute) return void(earlier = std::move(setting));
  settings.reserve(usualCount);
  settings.push_back(std::move(setting));
}

const std::vector<Setting>& Backend::givenSettings() const {
  return recipe && settings.empty() ? recipe->settings : settings;
}

const Backend* backendOf(const Object* object) { return object ? object->get<Backend>() : nullptr; }

bool listsObjects(const Settings& call) {
  const AttributeType type = attributeTypeOf(call);
  return type == AttributeType::Descriptor || (type == AttributeType::Handle && call.function->step == Step::Set);
}

bool isSearchStep(const Settings& call) {
  if (call.function->step == Step::Get) return true;
  if (call.function->step != Step::Finalize) return false;
  const Backend* target = targetOf(call);
  const DescriptorSpec* spec = target ? findDescriptorSpec(target->kind) : nullptr;
  return !spec || spec->role == DescriptorRole::Choice ||
         (target->kind == BackendKind::Graph && call.outcome() == Outcome::NotSupported);
}

bool followsEarlierMistake(const Call& call) {
  const auto isTainted = [&](const Argument& argument) {
    const Backend* descriptor = backendOf(argument.object);
    const bool isTriedAgain = descriptor == targetOf(call) && call.function->step != Step::Get;
    return descriptor && (descriptor->followsFailure || descriptor->followsError ||
                          (descriptor->phase == Phase::Refused && !isTriedAgain));
  };
  const bool isSet = call.function->step == Step::Set;  // each attribute is a mistake of its own
  return isSet ? std::any_of(call.operands.begin(), call.operands.end(), isTainted)
               : std::any_of(call.arguments.begin(), call.arguments.end(), isTainted);
}

std::string caveatOnUnknown(const Call& call) {
  if (call.failed()) return {};
  if (call.function->step == Step::Set && !findAttributeSpec(attributeOf(call)))
    return "The attribute " + attributeName(attributeOf(call)) +
           " of the graph API is unknown, so the tensors that it describes or names are not checked.";
  if (const auto kind =
          call.function->step == Step::Create ? call.choice<BackendKind>(arg::descriptorType) : BackendKind::Tensor;
      kind > BackendKind::Softmax && !findDescriptorSpec(kind))
    return "The " + nounOf(kind) + " of the graph API is unknown, so its shapes and its results are not checked.";
  return {};
}

void bindDescriptor(OwnedCall& call) {
  const Backend* target = targetOf(call);
  const bool assembles =
      call.function->step == Step::Finalize && target && target->kind == BackendKind::Graph && !target->isReady();
  if (target) call.graph = assembles ? call.hold(assembleGraph(call)) : target->graph.get();
  const Values addresses =
      call.has(arg::attributeType) && listsObjects(call) ? call[arg::arrayOfElements].values : Values();
  call.resizeOperands(addresses.size());
  for (size_t index = 0; index < addresses.size(); ++index)
    call.operands[index].bits = static_cast<uint64_t>(addresses[index]);
}

std::optional<Tensor> overridingLayout(const Backend& pack, int64_t uid, DataType type) {
  const auto uids = pack.list(Attribute::OverriddenUids);
  const auto index = static_cast<size_t>(std::find(uids.begin(), uids.end(), uid) - uids.begin());
  if (index == uids.size()) return std::nullopt;
  return Tensor{type, Format::Strided, nthList(pack.list(Attribute::OverridingShapes), index),
                nthList(pack.list(Attribute::OverridingStrides), index)};
}

std::optional<Backend> filledBackend(const Call& call, size_t place, bool keepsRecipe) {
  const Values count = call[arg::elementCount].values;
  const Backend *given = backendOf(call.operands[place].object), *source = targetOf(call);
  const bool isLeftEmpty = call.failed() || (!count.empty() && static_cast<int64_t>(place) >= count.front());
  if (!given || (isLeftEmpty && given->phase != Phase::Open)) return std::nullopt;
  Backend filled{given->kind, isLeftEmpty ? Phase::Refused : Phase::Filled};
  filled.followsError = source && source->followsError;
  if (!source || isLeftEmpty) return filled;
  filled.graph = source->graph;
  if (keepsRecipe)
    filled.recipe = std::make_shared<BackendRecipe>(BackendRecipe{.source = keep(call[arg::descriptor].object),
                                                                  .attribute = attributeOf(call),
                                                                  .place = static_cast<int64_t>(place)});
  return filled;
}

Backend withAddresses(const Object& object) {
  Backend descriptor = *object.get<Backend>();
  for (Setting& setting : descriptor.settings) {
    const bool isWorkspace = setting.attribute == Attribute::PackWorkspace;
    if (!isWorkspace && setting.attribute != Attribute::PackPointers) continue;
    for (size_t place = 0; place < setting.values.size(); ++place)
      setting.values[place] = static_cast<int64_t>(object.address(isWorkspace ? 0 : place + 1));
  }
  return descriptor;
}

namespace updates {

void createBackend(const Call& call, Value& value) {
  value.contents = Backend{call.choice<BackendKind>(arg::descriptorType)};
}

void initializeBackend(const Call& call, Value& value) {
  if (!call.failed()) value.contents = Backend{value.edit<Backend>().kind};
}

void setAttribute(const Call& call, Value& value) {
  auto& descriptor = value.edit<Backend>();
  if (call.failed()) return void(descriptor.followsFailure |= !descriptor.isReady());
  const Values given = call[arg::arrayOfElements].values;
  Setting setting{attributeOf(call), {given.begin(), given.end()}, {}, attributeTypeOf(call)};
  if (setsPackAddresses(call)) std::fill(setting.values.begin(), setting.values.end(), 0);
  const DescriptorSpec* spec = findDescriptorSpec(descriptor.kind);
  const bool isOperation = !spec || spec->role == DescriptorRole::Operation;  // whose graph is only a part of it
  for (const Operand& operand : call.operands) {
    setting.parts.push_back(keep(operand.object));
    const Backend* part = backendOf(operand.object);
    if (part && part->graph && part->kind != BackendKind::KernelCache && !isOperation) descriptor.graph = part->graph;
    descriptor.followsFailure |= part && (part->phase == Phase::Refused || part->followsFailure);
    descriptor.followsError |= part && part->followsError;
  }
  if (setting.attribute == Attribute::PlanText) {
    auto graph = parseGraph(call.serialisedGraph);
    descriptor.graph = graph ? std::make_shared<const Graph>(std::move(*graph)) : nullptr;
    descriptor.isLoaded = true;
  }
  descriptor.set(std::move(setting));
}

void finalizeBackend(const Call& call, Value& value) {
  auto& descriptor = value.edit<Backend>();
  if (descriptor.isReady()) return;
  descriptor.phase = call.failed() ? Phase::Refused : Phase::Finalized;
  if (descriptor.kind == BackendKind::Graph) descriptor.graph = call.graph->shared_from_this();
  if (call.failed()) return;
  descriptor.followsFailure = false;
  if (descriptor.kind == BackendKind::Plan) finalizePlan(call, descriptor);
}

}  // namespace updates
}  // namespace cudnncheck
