#include "interpose/hooks/binding.h"

#include <dlfcn.h>

#include <cerrno>
#include <memory>

#include "interpose/system/known_mappings.h"
#include "interpose/system/lock_rule.h"

namespace cudnncheck {
namespace {

constinit std::atomic<Binding*> linkedBindings{nullptr};
constinit std::array<std::array<std::atomic<Binding*>, lookUpSlots>, 2> lookedUpBindings{};  // by Api

std::string_view folderOf(std::string_view path) { return path.substr(0, path.rfind('/')); }

/// A reference with no version reaches our newest export, whichever library the program has. One with a version
/// makes the loader insist on that library.
int majorInUse(Api api, int linkedMajor) {
  int other = 0;
  for (const Module& module : loadedModules()) {
    const int major = module.majorOf(api);
    if (major == linkedMajor) return major;
    if (other == 0 && isSupportedMajor(api, major)) other = major;
  }
  return other != 0 ? other : linkedMajor;
}

}  // namespace

bool isSupportedMajor(Api api, int major) {
  return api == Api::Cudnn ? major == 8 || major == 9 : major >= 11 && major <= 13;
}

Binding::Binding(Api api, int major, Module origin, bool linked)
    : api_(api),
      major_(linked ? majorInUse(api, major) : major),
      linkedMajor_(major),
      origin_(std::move(origin)),
      linked_(linked),
      real_(apiTable().size()),
      targets_(apiTable().size()) {}

Binding& Binding::of(Api api, Route route, void* returnAddress) {
  if (route.linkedMajor == 0)
    return *lookedUpBindings[static_cast<size_t>(api)][route.lookUpSlot].load(std::memory_order_acquire);
  const auto caller = reinterpret_cast<uint64_t>(returnAddress);
  for (Binding* known = linkedBindings.load(std::memory_order_acquire); known; known = known->next_)
    if (known->origin_.holds(caller) && known->linkedMajor_ == route.linkedMajor && known->api_ == api) return *known;
  const uint64_t page = caller / smallestPage * smallestPage;
  const Module generatedCode{{}, 0, page, page + smallestPage};
  auto* added = new Binding(api, route.linkedMajor, moduleAt(caller).value_or(generatedCode), true);
  added->next_ = linkedBindings.load();
  while (!linkedBindings.compare_exchange_weak(added->next_, added)) {
  }
  return *added;
}

void* Binding::wrapLookedUp(const Function& function, void* real, const Module& library) {
  const int major = library.majorOf(function.api);
  auto& slots = lookedUpBindings[static_cast<size_t>(function.api)];
  for (size_t slot = 0; slot < lookUpSlots; ++slot) {
    Binding* binding = slots[slot].load();
    if (!binding) {
      std::unique_ptr<Binding> added(new Binding(function.api, major, library, false));
      if (slots[slot].compare_exchange_strong(binding, added.get())) binding = added.release();
    }
    if (binding->major_ != major || folderOf(binding->origin_.path) != folderOf(library.path)) continue;
    void* known = nullptr;
    if (!binding->real_[function.id].compare_exchange_strong(known, real) && known != real) continue;
    library.pin();
    return lookedUpWrappers(function.id)[slot];
  }
  return real;
}

void* Binding::search(const char* name) const {
  const auto accept = [&](void* found) {
    const auto module = found && !isOurs(found) ? moduleAt(found) : std::nullopt;
    if (!module) return false;
    const int major = module->majorOf(api_);
    if (major == major_) module->pin();
    return major == major_ || major == 0;  // 0: another preloaded library, which passes the call on
  };
  // The loader's own order: the global scope, then what the caller depends on.
  if (void* found = linked_ ? findAfterUs(name) : nullptr; accept(found)) return found;
  if (void* found = origin_.find(name); accept(found)) return found;
  // After a tail call, the return address is not in the module that was linked with cuDNN.
  for (const Module& module : loadedModules())
    if (void* found = module.majorOf(api_) == major_ ? module.find(name) : nullptr; accept(found)) return found;
  return nullptr;
}

void* Binding::real(const Function& function) {
  expectNoLock("cuDNN or cuBLAS");
  std::atomic<void*>& known = real_[function.id];
  if (void* found = known.load(std::memory_order_acquire)) return found;
  const int savedErrno = errno;
  void* found = search(std::string(function.name).c_str());
  dlerror();  // our misses are not the program's
  errno = savedErrno;
  known.store(found, std::memory_order_release);
  return found;
}

const Target* Binding::target(const Function& function, Route route, KnownTargets& ofWrapper) {
  std::atomic<const Target*>& known = targets_[function.id];
  if (const Target* found = known.load(std::memory_order_acquire)) return found;
  void* found = real(function);
  if (!found) return nullptr;
  const Target target{linked_ ? origin_.begin : 0,
                      linked_ ? origin_.end : UINT64_MAX,
                      &function,
                      this,
                      found,
                      route,
                      linked_ && origin_.isInnerCallerOf(api_),
                      KeyLayout(function)};
  const bool isFirst = !target.callerIsLibrary && !ofWrapper.hasFirst.exchange(true);
  return known = isFirst ? new (ofWrapper.first.data()) Target(target) : new Target(target);
}

const InstalledParts* Binding::parts() {
  const InstalledParts* known = parts_.load(std::memory_order_acquire);
  if (known || api_ != Api::Cudnn) return known;
  const int savedErrno = errno;
  const auto module = moduleAt(real(*findFunction("cudnnGetVersion")));
  auto found = std::make_unique<InstalledParts>(module ? module->path : "");
  errno = savedErrno;
  return parts_.compare_exchange_strong(known, found.get()) ? found.release() : known;
}

void Binding::refreshParts() {
  const InstalledParts* known = parts();
  const uint64_t revision = known ? moduleListRevision() : 0;
  if (modulesSeen_.exchange(revision) != revision && known->areOutdated())
    parts_ = new InstalledParts(known->found().path);  // the old ones stay, for another thread that may be reading them
}

int64_t Binding::askVersion() {
  if (api_ == Api::Cudnn) return parts()->canBeAsked() ? call("cudnnGetVersion") : major_ == 8 ? 8000 : cudnn9;
  int64_t version = 0;
  for (const int property : {0, 1, 2}) {  // major, minor, patch
    int part = 0;
    call("cublasGetProperty", property, &part);
    version = version * 100 + part;
  }
  return version != 0 ? version : -1;  // a copy linked into another library may lack the function
}

int64_t Binding::learnVersion() noexcept try { return version_ = askVersion(); } catch (...) {
  return 0;
}

Library Binding::describeLibrary() {
  Library library{.version = version(), .name = std::string(libraryName(api_))};
  const auto module = moduleAt(real(*findFunction(api_ == Api::Cudnn ? "cudnnGetVersion" : "cublasGetProperty")));
  if (!module) return library;
  library.path = parts() ? parts()->found().pathOfVersion() : module->path;
  if (module->path.find("libcudnn_") != std::string::npos) return library;  // sub-libraries export internals too
  for (const std::string_view name : module->exportedFunctions())
    if (name.starts_with("cudnn") && !findFunction(name)) library.unknownFunctions.emplace(name);
  return library;
}

}  // namespace cudnncheck
