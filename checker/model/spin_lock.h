#pragma once

#include <atomic>
#include <thread>

namespace cudnncheck {

/// For the few instructions that every call spends in the model. One atomic operation, where std::mutex has two.
class SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace cudnncheck
