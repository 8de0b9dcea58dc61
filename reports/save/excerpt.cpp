#include "reports/save/excerpt.h"

#include "checker/api/table.h"
#include "checker/model/describe.h"
#include "checker/model/graph/building.h"
#include "checker/model/recipe.h"
#include "reports/trace_writer.h"

namespace cudnncheck::trace {
namespace {

constexpr int deepestParts = 32;

/// A trace has the values only of an array that lies somewhere.
Argument onHost(Values values = {}) {
  constexpr uint64_t anyAddress = 4096;
  return {.bits = anyAddress, .memory = {Place::Host}, .values = values};
}

OwnedCall callOf(std::string_view function, std::initializer_list<uint64_t> first) {
  OwnedCall call(*findFunction(function));
  for (size_t place = 0; const uint64_t bits : first) call.arguments[place++].bits = bits;
  return call;
}

uint64_t elementCountOf(const Setting& setting) {
  const bool isOneThing = setting.attribute == Attribute::OverridingShapes ||
                          setting.attribute == Attribute::OverridingStrides || setting.type == AttributeType::Char;
  return isOneThing ? 1 : setting.values.size() / (setting.type == AttributeType::Fraction ? 2 : 1);
}

}  // namespace

void Excerpt::write(OwnedCall& step, Site site) {
  step.number = ++calls_;
  step.site = site;
  step.version = version_;
  step.thread = thread_;
  sites_.insert(site);
  appendEntry(lines_, step);
  appendReturn(lines_, step);
}

uint64_t Excerpt::create(const Object& object, uint64_t address) {
  while (address == 0 || !taken_.insert(address).second) address += alignof(std::max_align_t);
  OwnedCall creation(creatorOf(object.kind()));
  creation[creation.function->changed.front()] = onHost(creation.copy({static_cast<int64_t>(address)}));
  if (const auto* handle = object.get<Handle>()) creation.device = handle->device;
  if (const auto* fused = object.get<FusedOperation>())
    creation[creation.param(arg::ops)].bits = static_cast<uint64_t>(fused->ops);
  if (const auto* descriptor = object.get<Backend>())
    creation.arguments.front().bits = static_cast<uint64_t>(descriptor->kind);
  write(creation, object.createdAt);
  return address;
}

void Excerpt::setHandle(const Object& object, uint64_t address) {
  const Handle& handle = *object.get<Handle>();
  const bool isBlas = object.kind() == ObjectKind::BlasHandle;
  if (!isBlas) handle_ = address;
  OwnedCall stream = callOf(isBlas ? "cublasSetStream_v2" : "cudnnSetStream", {address, handle.stream});
  if (handle.stream != 0) write(stream, object.createdAt);
  OwnedCall pointerMode = callOf("cublasSetPointerMode_v2", {address, 1});
  if (handle.scalarsOnDevice) write(pointerMode, object.createdAt);
}

void Excerpt::set(const Object& object, uint64_t address) {
  for (OwnedCall& step : recipeFor(*object.value)) {
    size_t references = 0;
    for (const Param& param : std::span(step.params()).subspan(1)) {
      Argument& argument = step[param];
      if (!argument.values.empty()) argument = onHost(argument.values);
      if (param.isHandle())
        argument.bits = handle_;
      else if (param.role == Role::Object && objects_)
        argument.bits = makeAt(object.address(references++));
      if (const auto* dropout = param.role == Role::DeviceData && argument.bits != 0 ? object.get<Dropout>() : nullptr)
        argument = {
            dropout->states,
            {.place = Place::Device, .device = 0, .room = dropout->stateBytes, .allocation = dropout->allocation}};
    }
    step.arguments.front().bits = address;
    write(step, object.changedAt);
  }
}

void Excerpt::fill(const Object& object, uint64_t address, int depth) {
  const Backend& descriptor = *object.get<Backend>();
  const BackendRecipe& recipe = *descriptor.recipe;
  const uint64_t source = make(recipe.source.get(), 0, depth + 1);
  std::vector<int64_t> receivers;
  while (std::ssize(receivers) < recipe.place) receivers.push_back(static_cast<int64_t>(create(object, address)));
  receivers.push_back(static_cast<int64_t>(address));
  OwnedCall get =
      callOf("cudnnBackendGetAttribute", {source, static_cast<uint64_t>(recipe.attribute),
                                          static_cast<uint64_t>(AttributeType::Descriptor), receivers.size()});
  get[get.param(arg::elementCount)] = onHost(get.copy({std::ssize(receivers)}));
  get[get.param(arg::arrayOfElements)] = onHost(receivers);
  write(get, object.changedAt);
}

void Excerpt::build(const Object& object, uint64_t address, int depth) {
  const Backend descriptor = withAddresses(object);
  const BackendRecipe* recipe = descriptor.recipe.get();
  if (recipe && recipe->source) return fill(object, address, depth);
  for (Setting setting : descriptor.givenSettings()) {
    for (size_t place = 0; place < setting.parts.size(); ++place)
      setting.values[place] = static_cast<int64_t>(
          make(setting.parts[place].get(), static_cast<uint64_t>(setting.values[place]), depth + 1));
    OwnedCall set = callOf("cudnnBackendSetAttribute", {address, static_cast<uint64_t>(setting.attribute),
                                                        static_cast<uint64_t>(setting.type), elementCountOf(setting)});
    set[set.param(arg::arrayOfElements)] = onHost(setting.values);
    if (recipe && setting.attribute == Attribute::PlanText) set.serialisedGraph = recipe->serialisedGraph;
    write(set, object.createdAt);
  }
  if (descriptor.phase != Phase::Finalized && descriptor.phase != Phase::Refused) return;
  OwnedCall finalize = callOf("cudnnBackendFinalize", {address});
  if (descriptor.phase == Phase::Refused) finalize.result = badParamStatus(Api::Cudnn, version_);
  if (descriptor.workspaceBytes >= 0) finalize.arguments.front().values = finalize.copy({descriptor.workspaceBytes});
  finalize.fromLibrary = descriptor.kind == BackendKind::Graph ? descriptor.graph && descriptor.graph->builtByLibrary
                                                               : descriptor.isOnTrial;
  write(finalize, object.changedAt);
}

uint64_t Excerpt::make(const Object* object, uint64_t address, int depth) {
  if (!object || depth > deepestParts || object->state() == ObjectState::Spoiled || object->get<std::monostate>())
    return address;
  const bool isBackend = object->get<Backend>() != nullptr;
  Made& made = made_[{object->serial, isBackend ? object->value->id : 0}];
  if (made.address == 0) made.address = create(*object, address);
  if (std::exchange(made.value, object->value->id) == object->value->id) return made.address;
  if (object->state() == ObjectState::Destroyed) {
    OwnedCall destruction = callOf(functionFor(object->kind(), ObjectUse::Destroy), {made.address});
    write(destruction, object->changedAt);
  } else if (isBackend) {
    build(*object, made.address, depth);
  } else if (object->get<Handle>()) {
    setHandle(*object, made.address);
  } else {
    set(*object, made.address);
  }
  return made.address;
}

void Excerpt::addEntry(const Call& call) {
  version_ = call.version;
  thread_ = call.thread;
  OwnedCall copy(call);
  const auto relocated = [&](Values addresses, const auto& make) {
    const std::span<int64_t> list = copy.copy(addresses);
    for (size_t place = 0; place < list.size(); ++place)
      list[place] = static_cast<int64_t>(make(place, static_cast<uint64_t>(list[place])));
    return list;
  };
  for (const Param& param : call.function->objects) {
    Argument& argument = copy[param];
    if (param.listsSteps())
      argument.values = relocated(argument.values, [&](size_t /*place*/, uint64_t address) { return makeAt(address); });
    else
      argument.bits = make(argument.object, argument.bits);
  }
  if (call.function->purpose == Purpose::BackendBuild && !call.operands.empty()) {
    Argument& array = copy[copy.param(arg::arrayOfElements)];
    array.values = relocated(
        array.values, [&](size_t place, uint64_t address) { return make(call.operands[place].object, address); });
  }
  for (const Param& param : call.params())  // what the call has written belongs to its return
    if (param.role != Role::HostArray && param.role != Role::DeviceData) copy[param].values = {};
  copy.number = ++calls_;
  sites_.insert(call.site);
  appendEntry(lines_, copy);
}

void Excerpt::addReturn(const Call& call) {
  Call numbered = call;
  numbered.number = calls_;
  appendReturn(lines_, numbered);
}

}  // namespace cudnncheck::trace
