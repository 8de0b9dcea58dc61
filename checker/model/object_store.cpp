#include "checker/model/object_store.h"

#include <mutex>

#include "checker/model/updates.h"

namespace cudnncheck {
namespace {

bool isAlive(const Object& object, ObjectKind kind) {
  return object.kind == kind && object.state != ObjectState::Destroyed;
}

/// Whether no more than these hold it, so that it can be changed in place.
bool isHeldOnlyBy(long holders, const std::shared_ptr<Object>& object) {
  const bool alone = object && object.use_count() <= holders;
  std::atomic_thread_fence(std::memory_order_acquire);  // after whatever an earlier holder read
  return alone;
}

}  // namespace

ObjectRef ObjectStore::find(uint64_t address) {
  Shard& shard = shards_[shardIndex(address)];
  const std::lock_guard lock(shard.lock);
  const auto found = shard.entries.find(address);
  return found == shard.entries.end() ? nullptr : found->second.object;
}

template <class Change>
void ObjectStore::modify(const Argument& argument, const Change& change) {
  Shard& shard = shards_[shardIndex(argument.bits)];
  const std::lock_guard lock(shard.lock);
  Entry& entry = shard.entries[argument.bits];
  constexpr long storeAndCall = 2;
  if (entry.object != argument.object || !isHeldOnlyBy(storeAndCall, entry.object))
    entry.object = std::make_shared<Object>(*argument.object);
  entry.lastChange = shard.created;
  change(*entry.object);
}

void ObjectStore::recordDestruction(const Call& call) {
  if (call.params().empty() || call.params().front().use != ObjectUse::Destroy) return;
  const Param& param = call.params().front();
  if (!call[param].object || !isAlive(*call[param].object, param.object)) return;
  modify(call[param], [&](Object& object) {
    object.state = ObjectState::Destroyed;
    object.destroyedAt = call.site;
  });
}

void ObjectStore::recordReturn(const Call& call) {
  for (const Param& param : call.function->outcomes) {
    if (param.role == Role::NewObject)
      create(call, param);
    else if (param.role != Role::HostResult)
      change(call, param);
  }
}

void ObjectStore::create(const Call& call, const Param& param) {
  if (call.failed() || call[param].values.empty()) return;
  const auto address = static_cast<uint64_t>(call[param].values.front());
  Shard& shard = shards_[shardIndex(address)];
  const std::lock_guard lock(shard.lock);
  if (++shard.created % std::max<uint64_t>(graveLifetime, shard.entries.size()) == 0)
    std::erase_if(shard.entries, [&](const auto& entry) {
      return entry.second.object->state == ObjectState::Destroyed &&
             shard.created - entry.second.lastChange > graveLifetime;
    });
  std::shared_ptr<Object>& slot = shard.entries[address].object;
  if (!isHeldOnlyBy(1, slot)) slot = std::make_shared<Object>();
  Object& object = *slot;
  object.kind = param.object;
  object.state = call.function->update ? ObjectState::Set : ObjectState::Blank;
  object.serial = shard.created << shardBits | shardIndex(address);
  object.createdAt = call.site;
  object.setAt = object.destroyedAt = 0;
  object.contents.emplace<std::monostate>();
  if (call.function->update) call.function->update(call, object);
}

void ObjectStore::change(const Call& call, const Param& param) {
  const ObjectRef& known = call[param].object;
  if (!known || !isAlive(*known, param.role == Role::Object ? param.object : known->kind)) return;
  if (call.failed() && param.use == ObjectUse::Amend) return;
  modify(call[param], [&](Object& object) {
    if (call.failed())
      object.state = ObjectState::Spoiled;
    else if (param.use == ObjectUse::Fill)
      fillObject(call[param].values, object);
    else if (call.function->update)
      call.function->update(call, object);
    if (param.use == ObjectUse::Amend) return;
    if (!call.failed()) object.state = ObjectState::Set;
    object.setAt = call.site;
  });
}

}  // namespace cudnncheck
