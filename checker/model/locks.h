// The only locks that code inside a program may use. docs/architecture.md says what may be called under them.
//
// A signal handler can take a thread away for good while it holds one: it exits, jumps, or waits for the very thread
// that waits for the lock. So nobody waits for ever. A waiter that gives up ends the checking of the process.
#pragma once

#include <atomic>
#include <mutex>
#include <stdexcept>

namespace cudnncheck {

struct LockAbandoned : std::runtime_error {
  LockAbandoned() : std::runtime_error("a thread was interrupted inside cudnncheck, and did not go on") {}
};

/// Set once what the locks guard may be half changed, or calls have been missed. Findings could then be false.
inline constinit std::atomic<bool> checkingHasStopped{false};
/// Stops the checking, since this thread will never finish what it was doing. Waiters give up sooner from now on.
void abandonThisThreadsWork();

/// Around work under a lock that may really take long, such as I/O or reading symbols. Other threads wait for it
/// patiently.
class LongWork {
 public:
  LongWork();
  LongWork(const LongWork&) = delete;
  LongWork& operator=(const LongWork&) = delete;
  ~LongWork();
};

/// For the few instructions that every call spends in the model. Nothing is called under it but the heap.
class SpinLock {
 public:
  /// Throws LockAbandoned.
  void lock() {
    if (!acquire()) [[unlikely]]
      throw LockAbandoned();
  }
  /// The same, returning false.
  [[nodiscard]] bool acquire() noexcept { return !held_.exchange(true, std::memory_order_acquire) || await(); }
  void unlock() { held_.store(false, std::memory_order_release); }
  [[nodiscard]] bool isHeld() const { return held_.load(std::memory_order_acquire); }

 private:
  [[gnu::cold]] bool await() noexcept;

  std::atomic<bool> held_{false}, isAbandoned_{false};
};

class Mutex {
 public:
  /// Throws LockAbandoned.
  [[gnu::hot]] void lock() {
    if (!mutex_.try_lock()) await();
    ++heldByThisThread;
  }
  void unlock() {
    --heldByThisThread;
    mutex_.unlock();
  }
  /// For the child of a fork, which has no other thread.
  [[nodiscard]] bool isFree() { return std::unique_lock(mutex_, std::try_to_lock).owns_lock(); }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local int heldByThisThread = 0;

 private:
  void await();

  std::timed_mutex mutex_;
  std::atomic<bool> isAbandoned_{false};
};

/// In the child of a fork.
void forgetOtherThreadsWork();

}  // namespace cudnncheck
