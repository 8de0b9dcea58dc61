#include "checker/model/locks.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <thread>
#include <utility>

namespace cudnncheck {
namespace {

constinit std::atomic<int> longWorks{0};
[[gnu::tls_model("initial-exec")]] constinit thread_local int ownLongWorks = 0;

constexpr std::chrono::nanoseconds waitingStep = std::chrono::milliseconds(1);

/// `tryOneStep` returns whether it got the lock. Steps are counted, not timed, since a debugger or the scheduler may
/// stop the whole process.
template <class Try>
bool awaitLock(std::atomic<bool>& isAbandoned, const Try& tryOneStep) {
  constexpr int patience = 600'000, usualCost = 200, costOnceStopped = 3000;  // ten minutes, 3 s and 0.2 s
  for (int spent = 0; spent < patience && !isAbandoned;) {
    if (tryOneStep()) return true;
    spent += longWorks > ownLongWorks ? 1 : checkingHasStopped ? costOnceStopped : usualCost;
  }
  isAbandoned = checkingHasStopped = true;
  return false;
}

}  // namespace

LongWork::LongWork() { ++ownLongWorks, ++longWorks; }

LongWork::~LongWork() {
  if (ownLongWorks > 0) --longWorks, --ownLongWorks;
}

void abandonThisThreadsWork() {
  checkingHasStopped = true;
  longWorks -= std::exchange(ownLongWorks, 0);
  Mutex::heldByThisThread = 0;
}

void forgetOtherThreadsWork() {
  longWorks = ownLongWorks;
  checkingHasStopped = false;
}

bool SpinLock::await() noexcept {
  return awaitLock(isAbandoned_, [this] {
    constexpr int turns = 64;
    for (int turn = 0; turn < turns; ++turn) {
      std::this_thread::yield();
      if (!held_.exchange(true, std::memory_order_acquire)) return true;
    }
    const timespec step{0, waitingStep.count()};
    syscall(SYS_nanosleep, &step, nullptr);  // the function can cancel the thread
    return false;
  });
}

void Mutex::await() {
  // By the system's clock, since ThreadSanitizer does not know the other way to wait.
  if (!awaitLock(isAbandoned_,
                 [this] { return mutex_.try_lock_until(std::chrono::system_clock::now() + waitingStep); }))
    throw LockAbandoned();
}

}  // namespace cudnncheck
