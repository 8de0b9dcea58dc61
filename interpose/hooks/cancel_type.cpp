// Our pthread_setcanceltype, which is passed on unchanged. Hardly any program lets a thread be cancelled at any
// instruction, and until one does, no wrapper need hold that off.
#include <pthread.h>

#include "interpose/hooks/wrapper.h"
#include "interpose/system/modules.h"

namespace cudnncheck {
namespace {

constinit std::atomic<void*> nextSetCancelType{nullptr};

[[gnu::constructor]] void findNextSetCancelType() { nextSetCancelType = findAfterUs("pthread_setcanceltype"); }

}  // namespace
}  // namespace cudnncheck

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int pthread_setcanceltype(int type, int* earlierType) {
  using namespace cudnncheck;
  if (!nextSetCancelType) findNextSetCancelType();  // from an earlier library's constructor
  if (type != PTHREAD_CANCEL_DEFERRED) anyThreadCancelsAnywhere.store(true, std::memory_order_relaxed);
  return reinterpret_cast<int (*)(int, int*)>(nextSetCancelType.load())(type, earlierType);
}
