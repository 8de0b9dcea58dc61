#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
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
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<uint64_t, ObjectRef> objects;
    std::deque<std::pair<uint64_t, uint64_t>> graves;  // address and serial, oldest first
  };
  static constexpr unsigned shardBits = 6;
  static constexpr size_t gravesPerShard = 256;

  Shard& shardOf(uint64_t address) { return shards_[address * 0x9E3779B97F4A7C15U >> (64 - shardBits)]; }
  void put(uint64_t address, ObjectRef object);
  void create(const Call& call, const Param& param);
  void change(const Call& call, const Param& param);

  std::array<Shard, size_t{1} << shardBits> shards_;
  std::atomic<uint64_t> lastSerial_{0};
};

}  // namespace cudnncheck
