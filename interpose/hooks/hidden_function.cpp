#include "interpose/hooks/hidden_function.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>

#include "interpose/recording/output_file.h"
#include "interpose/system/modules.h"
#include "interpose/system/uncancellable.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

/// In the loader's own order: the global scope, and then what the caller depends on. After a tail call, the return
/// address is not in the module that was linked with the function, so last comes any module that is loaded.
void* findAsTheLoaderWould(const char* symbol, const std::optional<Module>& caller) {
  if (void* found = findAfterUs(symbol)) return found;
  if (void* found = caller ? caller->find(symbol) : nullptr; found && !isOurs(found)) return found;
  for (const Module& module : loadedModules())
    if (void* found = module.find(symbol); found && !isOurs(found)) return found;
  printToStderr(noticeText(std::string("symbol lookup error: no loaded library has ") + symbol));
  _exit(127);
}

}  // namespace

const HiddenFunction::Known& HiddenFunction::otherCallerAt(const void* returnAddress) noexcept {
  const Known* known = known_.load(std::memory_order_acquire);
  while (known && !known->holds(returnAddress)) known = known->next;
  return known ? *known : addCaller(reinterpret_cast<uint64_t>(returnAddress));
}

const HiddenFunction::Known& HiddenFunction::addCaller(uint64_t returnAddress) noexcept {
  const Uncancellable uncancellable;
  const int savedErrno = errno;
  const auto caller = moduleAt(returnAddress);
  void* function = findAsTheLoaderWould(symbol_, caller);
  if (const auto owner = moduleAt(function)) owner->pin();
  const Known known{caller ? caller->begin : returnAddress, caller ? caller->end : returnAddress + 1, function, known_};
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the caller allocates far more
  Known* added = hasFirst_.exchange(true) ? new Known(known) : &(first_ = known);
  while (!known_.compare_exchange_weak(added->next, added)) {
  }
  dlerror();
  errno = savedErrno;
  return *added;
}

}  // namespace cudnncheck
