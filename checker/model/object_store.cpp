#include "checker/model/object_store.h"

#include "checker/model/updates.h"

namespace cudnncheck {
namespace {

bool isAlive(const Object& object, ObjectKind kind) {
  return object.kind == kind && object.state != ObjectState::Destroyed;
}

}  // namespace

ObjectRef ObjectStore::find(uint64_t address) {
  Shard& shard = shardOf(address);
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.objects.find(address);
  return found == shard.objects.end() ? nullptr : found->second;
}

void ObjectStore::put(uint64_t address, ObjectRef object) {
  Shard& shard = shardOf(address);
  const std::lock_guard lock(shard.mutex);
  if (object->state == ObjectState::Destroyed) shard.graves.emplace_back(address, object->serial);
  shard.objects[address] = std::move(object);
  if (shard.graves.size() <= gravesPerShard) return;
  const auto [oldAddress, oldSerial] = shard.graves.front();
  shard.graves.pop_front();
  const auto old = shard.objects.find(oldAddress);
  if (old != shard.objects.end() && old->second->serial == oldSerial) shard.objects.erase(old);
}

void ObjectStore::recordDestruction(const Call& call) {
  if (call.params().empty() || call.params().front().use != ObjectUse::Destroy) return;
  const Param& param = call.params().front();
  const ObjectRef& known = call[param].object;
  if (!known || !isAlive(*known, param.object)) return;
  auto destroyed = std::make_shared<Object>(*known);
  destroyed->state = ObjectState::Destroyed;
  destroyed->destroyedAt = call.site;
  put(call[param].bits, std::move(destroyed));
}

void ObjectStore::recordReturn(const Call& call) {
  for (const Param& param : call.params()) {
    if (param.role == Role::NewObject)
      create(call, param);
    else if (param.use == ObjectUse::Set || param.use == ObjectUse::Amend || param.use == ObjectUse::Fill)
      change(call, param);
  }
}

void ObjectStore::create(const Call& call, const Param& param) {
  if (call.failed() || call[param].values.empty()) return;
  auto object = std::make_shared<Object>();
  object->kind = param.object;
  object->serial = ++lastSerial_;
  object->createdAt = call.site;
  if (call.function->update) {
    call.function->update(call, *object);
    object->state = ObjectState::Set;
  }
  put(static_cast<uint64_t>(call[param].values.front()), std::move(object));
}

void ObjectStore::change(const Call& call, const Param& param) {
  const ObjectRef& known = call[param].object;
  if (!known || !isAlive(*known, param.role == Role::Object ? param.object : known->kind)) return;
  if (call.failed() && param.use == ObjectUse::Amend) return;
  auto object = std::make_shared<Object>(*known);
  if (call.failed())
    object->state = ObjectState::Spoiled;
  else if (param.use == ObjectUse::Fill)
    fillObject(call[param].values, *object);
  else if (call.function->update)
    call.function->update(call, *object);
  if (param.use != ObjectUse::Amend) {
    if (!call.failed()) object->state = ObjectState::Set;
    object->setAt = call.site;
  }
  put(call[param].bits, std::move(object));
}

}  // namespace cudnncheck
