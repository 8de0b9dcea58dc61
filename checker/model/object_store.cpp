#include "checker/model/object_store.h"

namespace cudnncheck {

template <class Visit>
void ObjectStore::forEachEntry(const Visit& visit) {
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.lock);
    shard.entries.forEach(visit);
  }
}

ObjectStore::ObjectStore()
    : values_([this](const auto& markUse) { forEachEntry([&](const Entry& entry) { markUse(entry.value); }); }) {}

ObjectRef ObjectStore::find(uint64_t address) {
  Shard& shard = shardOf(address);
  const std::lock_guard valuesLock(valuesMutex_);
  const std::lock_guard lock(shard.lock);
  const Entry* entry = shard.entries.find(address);
  if (!entry) return nullptr;
  const ValueRef value = values_.find(entry->value);
  Object object = objectOf(*entry);
  object.value = value.get();
  return keep(&object);
}

ValueRef ObjectStore::intern(Value value) {
  const std::lock_guard lock(valuesMutex_);
  return values_.intern(std::move(value));
}

[[gnu::hot, gnu::flatten]] void ObjectStore::create(uint64_t address, ObjectKind kind, ValueId value, Site site) {
  if (address == 0) return;
  Shard& shard = shardOf(address);
  const std::lock_guard lock(shard.lock);
  Entry& entry = shard.entries.add(address);
  entry.value = value;
  entry.serial = ++shard.created << shardBits | shardIndex(address);
  entry.kind = static_cast<uint64_t>(kind);
  entry.isDestroyed = entry.hasAddresses = 0;
  entry.createdAt = site;
  entry.changedAt = 0;
  noteChange(shard, entry);
}

[[gnu::hot]] void ObjectStore::setAddresses(uint64_t address, uint64_t serial, size_t first, Values addresses,
                                            bool isLast) {
  ifAlive(address, serial, [&](Shard& /*shard*/, Entry& entry) {
    if (!entry.addresses) entry.addresses = std::make_unique<std::vector<uint64_t>>();
    std::vector<uint64_t>& kept = *entry.addresses;
    if (!entry.hasAddresses) kept.clear();
    entry.hasAddresses = 1;
    while (kept.size() < first + addresses.size()) kept.push_back(0);  // inline, which `resize` is not
    for (const int64_t given : addresses) kept[first++] = static_cast<uint64_t>(given);
    if (isLast) kept.erase(kept.begin() + static_cast<std::ptrdiff_t>(first), kept.end());
  });
}

void ObjectStore::forEachLiving(const std::function<void(ObjectKind, Site)>& visit) {
  forEachEntry([&](const Entry& entry) {
    if (!entry.isDestroyed) visit(static_cast<ObjectKind>(entry.kind), entry.createdAt);
  });
}

size_t ObjectStore::valueCount() {
  const std::lock_guard lock(valuesMutex_);
  return values_.size();
}

}  // namespace cudnncheck
