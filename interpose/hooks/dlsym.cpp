// Our dlsym, for programs that look cuDNN's functions up at run time.
#include <dlfcn.h>

#include <cerrno>

#include "interpose/frameworks/xla_operation.h"
#include "interpose/hooks/binding.h"
#include "interpose/system/uncancellable.h"

namespace cudnncheck {
namespace {

/// Not strncmp: a sanitizer that is still starting up intercepts that.
bool startsWith(const char* name, const char* prefix) {
  for (; *prefix != 0; ++prefix, ++name)
    if (*name != *prefix) return false;
  return true;
}

/// What the look-up would have found without our exports in the way.
void* lookPastUs(void* handle, const char* name, const std::optional<Module>& caller) {
  if (void* found = findAfterUs(name)) return found;
  if (void* found = handle == RTLD_DEFAULT && caller ? caller->find(name) : nullptr) return found;
  return findAfterUs(name);  // fails again, for dlerror's sake
}

struct Answer {
  bool given = false;
  void* address = nullptr;
};

[[gnu::noinline]] Answer lookUp(void* handle, const char* name, void* returnAddress) noexcept try {
  // libcudnn looks its sub-libraries' functions up under a lock. If we waited for a fork here, the child would have
  // that lock taken for good.
  if (isInsideCall()) return {};
  const Uncancellable uncancellable;
  const int savedErrno = errno;
  const Function* function = findFunction(name);
  if (!function || !forwarderOf(function->id)) return {};
  const auto caller = moduleAt(returnAddress);
  if (caller && caller->isInnerCallerOf(function->api)) return {};  // libcudnn is a dispatcher to its sub-libraries
  const bool fromExecutable = caller && caller->path.empty();
  if (handle == RTLD_NEXT && !(fromExecutable && isOurs(realDlsym()(RTLD_DEFAULT, name)))) return {};

  void* found = realDlsym()(handle == RTLD_NEXT ? RTLD_DEFAULT : handle, name);
  if (found && isOurs(found)) found = lookPastUs(handle, name, caller);
  const auto library = found ? moduleAt(found) : std::nullopt;
  if (library && isSupportedMajor(function->api, library->majorOf(function->api)))
    found = Binding::wrapLookedUp(*function, found, *library);
  errno = savedErrno;
  return {true, found};
} catch (...) {
  return {};
}

}  // namespace
}  // namespace cudnncheck

// glibc finds the caller, which RTLD_NEXT and RTLD_DEFAULT depend on, by the return address. So the last statement has
// to be a jump, and the build compiles this file with optimisation whatever the build type.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] void* dlsym(void* handle, const char* name) noexcept {
  using namespace cudnncheck;
  if (startsWith(name, "cudnn") || startsWith(name, "cublas"))
    if (const Answer answer = lookUp(handle, name, __builtin_return_address(0)); answer.given) return answer.address;
  if (void* entry = startsWith(name, nvtxEntryName) ? nvtxEntryIn(handle, name) : nullptr) return entry;
  return reinterpret_cast<void* (*)(void*, const char*) noexcept>(realDlsym())(handle, name);
}
