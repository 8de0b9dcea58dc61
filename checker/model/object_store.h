// Every handle and descriptor of a process, by its address. Thread-safe.
#pragma once

#include <mutex>
#include <optional>

#include "checker/model/locks.h"
#include "checker/model/object_table.h"
#include "checker/model/owned_call.h"
#include "checker/model/value_table.h"

namespace cudnncheck {

/// The usual call finds and changes objects by the ids of their values, and takes only a shard's lock. The lock of the
/// values is taken before a shard's, never after.
class ObjectStore {
 public:
  ObjectStore();

  /// Null if the model lacks it.
  [[nodiscard]] ObjectRef find(uint64_t address);

  /// Calls `visit` with the id of the object's value, and with the rest of it. Returns false if the model lacks it.
  template <class Visit>
  [[gnu::always_inline]] bool identify(uint64_t address, const Visit& visit) {
    Shard& shard = shardOf(address);
    const std::lock_guard lock(shard.lock);
    const Entry* entry = shard.entries.find(address);
    if (entry) visit(entry->value, objectOf(*entry));
    return entry != nullptr;
  }

  struct Identity {
    ValueId value;
    uint64_t serial;
  };
  /// Without the lock, which costs more than the rest of most calls. Nothing unless the object is one of the latest
  /// few, and no thread has changed its shard meanwhile. The address must not be 0.
  [[gnu::always_inline]] std::optional<Identity> glimpse([[maybe_unused]] uint64_t address) {
#ifdef __SANITIZE_THREAD__  // which knows no fences
    return std::nullopt;
#else
    Shard& shard = shardOf(address);
    const uint32_t changes = shard.changes.load(std::memory_order_acquire);
    const Entry* entry = shard.entries.findYoung(address);
    if (!entry) return std::nullopt;
    const Identity identity{entry->value, entry->serial};
    std::atomic_thread_fence(std::memory_order_acquire);
    if (shard.lock.isHeld() || shard.changes.load(std::memory_order_relaxed) != changes) return std::nullopt;
    return identity;
#endif
  }

  /// While it stays the same, so does every handle. Nearly every other call is given one.
  [[nodiscard]] uint64_t handleRevision() const { return handleRevision_.load(std::memory_order_acquire); }

  [[nodiscard]] ValueRef intern(Value value);

  // The caller of these holds the ValueRef of `value`.
  void create(uint64_t address, ObjectKind kind, ValueId value, Site site);
  /// Nothing happens unless the object with that serial is still alive. A site of 0 leaves `changedAt` alone.
  void change(uint64_t address, uint64_t serial, ValueId value, Site site) {
    ifAlive(address, serial, [&](Shard& /*shard*/, Entry& entry) {
      entry.value = value;
      if (site != 0) entry.changedAt = site;
    });
  }
  void destroy(uint64_t address, uint64_t serial, ValueId value, Site site) {
    ifAlive(address, serial, [&](Shard& shard, Entry& entry) {
      entry.value = value;
      entry.changedAt = site;
      shard.entries.markDestroyed(entry);
    });
  }
  /// Sets `Object::addresses` from that place on. With `isLast`, nothing is left behind them.
  void setAddresses(uint64_t address, uint64_t serial, size_t first, Values addresses, bool isLast);

  /// For `CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS` or `_WORKSPACE`.
  void setPackAddresses(uint64_t address, uint64_t serial, Attribute attribute, Values given) {
    if (attribute == Attribute::PackPointers) return setAddresses(address, serial, 1, given, true);
    setAddresses(address, serial, 0, std::array{given.empty() ? 0 : given.front()}, false);
  }

  /// Calls `visit` with the kind and the creation site of each object that was not destroyed.
  void forEachLiving(const std::function<void(ObjectKind, Site)>& visit);
  [[nodiscard]] size_t valueCount();

 private:
  static constexpr unsigned shardBits = 6;

  using Entry = ObjectTable::Entry;

  struct alignas(64) Shard {
    SpinLock lock;
    std::atomic<uint32_t> changes{0};
    ObjectTable entries;
    uint64_t created = 0;
  };

  /// Without its value, and valid while its shard is locked.
  static Object objectOf(const Entry& entry) {
    return {nullptr, entry.serial, entry.createdAt, entry.changedAt,
            entry.hasAddresses ? *entry.addresses : std::span<const uint64_t>()};
  }

  /// Each thread's malloc has its own 64 MiB, so a thread keeps to four shards, and mostly has them to itself.
  static size_t shardIndex(uint64_t address) { return ((address >> 24) + (address >> 30)) % (size_t{1} << shardBits); }
  Shard& shardOf(uint64_t address) { return shards_[shardIndex(address)]; }

  void noteChange(Shard& shard, const Entry& entry) {
    shard.changes.store(shard.changes.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    if (isHandle(static_cast<ObjectKind>(entry.kind))) [[unlikely]]
      ++handleRevision_;
  }

  template <class Visit>
  void ifAlive(uint64_t address, uint64_t serial, const Visit& visit) {
    Shard& shard = shardOf(address);
    const std::lock_guard lock(shard.lock);
    if (Entry* entry = shard.entries.find(address); entry && entry->serial == serial && !entry->isDestroyed) {
      visit(shard, *entry);
      noteChange(shard, *entry);
    }
  }

  template <class Visit>
  void forEachEntry(const Visit& visit);

  std::atomic<uint64_t> handleRevision_{1};
  std::array<Shard, size_t{1} << shardBits> shards_;
  Mutex valuesMutex_;
  ValueTable values_;
};

}  // namespace cudnncheck
