#pragma once

#include <array>
#include <unordered_map>

#include "checker/model/address_table.h"
#include "checker/model/call.h"

namespace cudnncheck {

/// Follows every handle and descriptor through the calls that create, set and destroy it. Thread-safe.
class ObjectStore {
 public:
  [[nodiscard]] ObjectRef find(uint64_t address);

  /// Before forwarding: once cuDNN has freed an object, another thread may be given its address.
  void recordDestruction(const Call& call);
  void recordReturn(const Call& call);

  /// One descriptor that stands for cuDNN 8's array of them, or the first in it that is unusable.
  [[nodiscard]] ObjectRef findSteps(std::span<const int64_t> addresses);
  [[nodiscard]] std::vector<ObjectRef> living();

  // For calls that take a shortcut, and so have no Call.
  [[nodiscard]] bool isAlive(uint64_t address, ObjectKind kind);
  [[nodiscard]] bool isSet(uint64_t address, ObjectKind kind);
  /// Equal for simple descriptors, handles or plans that the rules cannot tell apart, and for variant packs that
  /// differ only in their pointers. 0 for anything else.
  [[nodiscard]] uint64_t fingerprint(uint64_t address);
  /// Changes whenever any handle does.
  [[nodiscard]] static uint64_t handleEpoch();
  [[nodiscard]] bool hasStream(uint64_t handle, uint64_t stream);
  void createBlank(uint64_t address, ObjectKind kind, Site site);
  void setTensor(uint64_t address, Site site, const Tensor& tensor);
  void createBackend(uint64_t address, BackendKind kind, Site site);
  [[nodiscard]] bool isOpenPack(uint64_t address);
  void setInPack(uint64_t address, Setting setting);
  void finalizePack(uint64_t address, Site site);
  bool destroyIfAlive(uint64_t address, ObjectKind kind, Site site);

 private:
  struct Entry {
    uint64_t address = 0;
    std::shared_ptr<Object> object;
    uint64_t lastChange = 0;  // in the shard's `created`
  };
  struct alignas(64) Shard {
    SpinLock lock;
    uint64_t created = 0;
    AddressTable<Entry> entries;

    /// The object to change: a copy, if more than `holders` hold it.
    Object& edit(Entry& entry, long holders) const;
  };
  static constexpr unsigned shardBits = 6;
  static constexpr uint64_t fewestGraves = 512;  // in a shard
  /// Each thread's malloc has its own 64 MiB, so a thread keeps to few shards, and has them to itself.
  static size_t shardIndex(uint64_t address) { return ((address >> 26) + (address >> 21)) % (size_t{1} << shardBits); }

  template <class Visit>
  bool ifAlive(uint64_t address, ObjectKind kind, const Visit& visit);
  template <class Initialise>
  void create(uint64_t address, ObjectKind kind, Site site, const Initialise& initialise);
  void change(const Call& call, const Param& param);
  void changeOperands(const Call& call);

  std::array<Shard, size_t{1} << shardBits> shards_;
};

}  // namespace cudnncheck
