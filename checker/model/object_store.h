#pragma once

#include <array>
#include <unordered_map>

#include "checker/model/call.h"

namespace cudnncheck {

/// Follows every handle and classic descriptor through the calls that create, set and destroy it. Thread-safe.
class ObjectStore {
 public:
  [[nodiscard]] ObjectRef find(uint64_t address);

  /// Before forwarding: once cuDNN has freed an object, another thread may be given its address.
  void recordDestruction(const Call& call);
  void recordReturn(const Call& call);

 private:
  struct Entry {
    std::shared_ptr<Object> object;
    uint64_t lastChange = 0;  // in the shard's `created`
  };
  struct alignas(64) Shard {
    SpinLock lock;
    uint64_t created = 0;
    std::unordered_map<uint64_t, Entry> entries;
  };
  static constexpr unsigned shardBits = 6;
  static constexpr uint64_t graveLifetime = 256;

  static size_t shardIndex(uint64_t address) { return address * 0x9E3779B97F4A7C15U >> (64 - shardBits); }
  template <class Change>
  void modify(const Argument& argument, const Change& change);
  void create(const Call& call, const Param& param);
  void change(const Call& call, const Param& param);

  std::array<Shard, size_t{1} << shardBits> shards_;
};

}  // namespace cudnncheck
