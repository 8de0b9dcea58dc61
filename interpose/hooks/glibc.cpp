// Functions of glibc's that are only noted, and passed on unchanged.
#include <pthread.h>

#include <cstdlib>

#include "interpose/hooks/wrapper.h"
#include "interpose/system/modules.h"

namespace cudnncheck {
namespace {

/// The definition that ours hides.
template <class Signature>
class NextDefinition {
 public:
  constexpr explicit NextDefinition(const char* symbol) : symbol_(symbol) {}

  Signature* get() {
    if (!found_) found_ = findAfterUs(symbol_);
    return reinterpret_cast<Signature*>(found_.load());
  }

 private:
  const char* symbol_;
  std::atomic<void*> found_{nullptr};
};

constinit NextDefinition<void(int) noexcept> nextExit("exit");
constinit NextDefinition<int(int, int*)> nextSetCancelType("pthread_setcanceltype");

/// They may be called where dlsym must not be. Only an earlier library's constructor can call them before this.
[[gnu::constructor]] void findNextDefinitions() {
  nextExit.get();
  nextSetCancelType.get();
}

}  // namespace
}  // namespace cudnncheck

/// A signal handler may call it in the middle of a call, and the program's exit handlers, which run before ours, may
/// then wait for threads that wait for a lock which this one holds.
extern "C" [[gnu::visibility("default")]] void exit(int status) noexcept {
  using namespace cudnncheck;
  noteExitOnThisThread();
  nextExit.get()(status);
  __builtin_unreachable();
}

/// Hardly any program lets a thread be cancelled at any instruction, and until one does, no wrapper need hold that off.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int pthread_setcanceltype(int type, int* earlierType) {
  using namespace cudnncheck;
  if (type != PTHREAD_CANCEL_DEFERRED) anyThreadCancelsAnywhere.store(true, std::memory_order_relaxed);
  return nextSetCancelType.get()(type, earlierType);
}
