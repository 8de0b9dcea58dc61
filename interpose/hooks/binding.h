// Which real cuDNN or cuBLAS a call belongs to. cudnncheck never loads one of its own choice.
#pragma once

#include <atomic>
#include <vector>

#include "calling/callee.h"
#include "checker/report.h"
#include "interpose/facts/installation_facts.h"
#include "interpose/hooks/wrapper.h"
#include "interpose/repeats/call_key.h"
#include "interpose/system/modules.h"

namespace cudnncheck {

class Binding;

/// All that it takes to pass on a call of one function from one caller, in two cache lines.
struct Target {
  uint64_t callerBegin, callerEnd;
  const Function* function;
  Binding* library;
  void* real;
  Route route;
  bool callerIsLibrary;  // they import some public functions, of their own and of each other
  KeyLayout layout;

  [[nodiscard]] bool serves(Route taken, void* returnAddress) const {
    return taken == route && toWord(returnAddress) >= callerBegin && toWord(returnAddress) < callerEnd;
  }
};
static_assert(sizeof(Target) <= sizeof(KnownTargets::first));

/// The real functions behind one caller, or behind one library that was opened with dlopen. Never destroyed, and free
/// of locks, because calls may come from under the loader's.
class Binding final : public Callee {
 public:
  static Binding& of(Api api, Route route, void* returnAddress);
  /// What dlsym should return in place of `real`, which lies in `library`.
  static void* wrapLookedUp(const Function& function, void* real, const Module& library);

  void* real(const Function& function) override;
  /// Null if this library lacks it.
  const Target* target(const Function& function, Route route, KnownTargets& ofWrapper);
  int64_t version() noexcept {
    const int64_t known = version_.load(std::memory_order_relaxed);
    return known != 0 ? known : learnVersion();
  }
  Library describeLibrary();
  /// Null for cuBLAS.
  const InstalledParts* parts();
  /// If libraries have been loaded since it was last called, the parts follow what is mapped now.
  void refreshParts();
  [[nodiscard]] bool hasErrorText() const { return api_ == Api::Cudnn && major_ >= 9; }

  /// The last session that was told of this library.
  std::atomic<const void*> announcedTo{nullptr};

 private:
  Binding(Api api, int major, Module origin, bool linked);
  int64_t learnVersion() noexcept;
  [[nodiscard]] int64_t askVersion();
  [[nodiscard]] void* search(const char* name) const;

  std::atomic<int64_t> version_{0};
  Api api_;
  int major_;
  int linkedMajor_;
  Module origin_;  // the caller, or the library itself
  bool linked_;
  std::vector<std::atomic<void*>> real_;
  std::vector<std::atomic<const Target*>> targets_;
  std::atomic<const InstalledParts*> parts_{nullptr};
  std::atomic<uint64_t> modulesSeen_{0};
  Binding* next_ = nullptr;
};

bool isSupportedMajor(Api api, int major);

}  // namespace cudnncheck
