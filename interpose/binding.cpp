#include "interpose/binding.h"

#include <dlfcn.h>

#include <cerrno>
#include <memory>

namespace cudnncheck {
namespace {

constinit std::atomic<Binding*> linkedBindings{nullptr};
constinit std::array<std::atomic<Binding*>, lookUpSlots> lookedUpBindings{};

std::string_view folderOf(std::string_view path) { return path.substr(0, path.rfind('/')); }

}  // namespace

bool isSupportedMajor(int major) { return major == 9; }

Binding::Binding(int major, Module origin, bool linked)
    : major_(major),
      origin_(std::move(origin)),
      linked_(linked),
      callerIsCudnn_(linked && origin_.cudnnMajor() != 0),
      real_(apiTable().size()) {}

Binding& Binding::of(Route route, void* returnAddress) {
  if (route.linkedMajor == 0) return *lookedUpBindings[route.lookUpSlot].load(std::memory_order_acquire);
  const auto caller = reinterpret_cast<uint64_t>(returnAddress);
  for (Binding* known = linkedBindings.load(std::memory_order_acquire); known; known = known->next_)
    if (caller >= known->origin_.begin && caller < known->origin_.end && known->major_ == route.linkedMajor)
      return *known;
  constexpr uint64_t page = 4096;
  const Module generatedCode{{}, 0, caller / page * page, caller / page * page + page};
  auto* added = new Binding(route.linkedMajor, moduleAt(caller).value_or(generatedCode), true);
  added->next_ = linkedBindings.load();
  while (!linkedBindings.compare_exchange_weak(added->next_, added)) {
  }
  return *added;
}

void* Binding::wrapLookedUp(const Function& function, void* real, const Module& library) {
  const int major = library.cudnnMajor();
  for (size_t slot = 0; slot < lookUpSlots; ++slot) {
    Binding* binding = lookedUpBindings[slot].load();
    if (!binding) {
      std::unique_ptr<Binding> added(new Binding(major, library, false));
      if (lookedUpBindings[slot].compare_exchange_strong(binding, added.get())) binding = added.release();
    }
    if (binding->major_ != major || folderOf(binding->origin_.path) != folderOf(library.path)) continue;
    void* known = nullptr;
    if (!binding->real_[function.id].compare_exchange_strong(known, real) && known != real) continue;
    library.pin();
    return wrapperOf(function.id).lookedUp[slot];
  }
  return real;
}

void* Binding::search(const char* name) const {
  const auto accept = [&](void* found) {
    const auto module = found && !isOurs(found) ? moduleAt(found) : std::nullopt;
    if (!module) return false;
    const int major = module->cudnnMajor();
    if (major == major_) module->pin();
    return major == major_ || major == 0;  // 0: another preloaded library, which passes the call on
  };
  // The loader's own order: the global scope, then what the caller depends on.
  if (void* found = linked_ ? findAfterUs(name) : nullptr; accept(found)) return found;
  if (void* found = origin_.find(name); accept(found)) return found;
  // After a tail call, the return address is not in the module that was linked with cuDNN.
  for (const Module& module : loadedModules())
    if (void* found = module.cudnnMajor() == major_ ? module.find(name) : nullptr; accept(found)) return found;
  return nullptr;
}

void* Binding::real(const Function& function) {
  std::atomic<void*>& known = real_[function.id];
  if (void* found = known.load(std::memory_order_acquire)) return found;
  const int savedErrno = errno;
  void* found = search(std::string(function.name).c_str());
  dlerror();  // our misses are not the program's
  errno = savedErrno;
  known.store(found, std::memory_order_release);
  return found;
}

int64_t Binding::call(const Function& function, const Word* arguments) {
  void* target = real(function);
  return target ? static_cast<int64_t>(wrapperOf(function.id).forward(target, arguments)) : -1;
}

int64_t Binding::version() noexcept try {
  if (version_.load(std::memory_order_relaxed) == 0) version_ = call("cudnnGetVersion");
  return version_.load(std::memory_order_relaxed);
} catch (...) {
  return 0;
}

Library Binding::describeLibrary() {
  Library library{.version = version()};
  const auto module = moduleAt(real(*findFunction("cudnnGetVersion")));
  if (!module) return library;
  library.path = module->path;
  if (module->path.find("libcudnn_") != std::string::npos) return library;  // sub-libraries export internals too
  for (const std::string_view name : module->exportedFunctions())
    if (name.starts_with("cudnn") && !findFunction(name)) library.unknownFunctions.emplace(name);
  return library;
}

}  // namespace cudnncheck
