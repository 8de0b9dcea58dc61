// Which real cuDNN a call belongs to. cudnncheck never loads one of its own choice.
#pragma once

#include <atomic>
#include <vector>

#include "checker/api/table.h"
#include "checker/report.h"
#include "interpose/modules.h"
#include "interpose/wrapper.h"

namespace cudnncheck {

/// The real functions behind one caller, or behind one library that was opened with dlopen. Never destroyed, and free
/// of locks, because calls may come from under the loader's.
class Binding {
 public:
  static Binding& of(Route route, void* returnAddress);
  /// What dlsym should return in place of `real`, which lies in `library`.
  static void* wrapLookedUp(const Function& function, void* real, const Module& library);

  /// Null if this cuDNN lacks it.
  void* real(const Function& function);
  int64_t version() noexcept;
  Library describeLibrary();
  /// cuDNN's own libraries import some public functions.
  [[nodiscard]] bool callerIsCudnn() const { return callerIsCudnn_; }

  /// Calls cuDNN for our own purposes. Fails with -1 if the function is missing.
  template <class... Arguments>
  int64_t call(std::string_view name, Arguments... arguments) {
    const std::array<Word, sizeof...(Arguments)> words{toWord(arguments)...};
    return call(*findFunction(name), words.data());
  }
  int64_t call(const Function& function, const Word* arguments);

  /// The last session that was told of this library.
  std::atomic<const void*> announcedTo{nullptr};

 private:
  Binding(int major, Module origin, bool linked);
  [[nodiscard]] void* search(const char* name) const;

  int major_;
  Module origin_;  // the caller, or the library itself
  bool linked_;
  bool callerIsCudnn_;
  std::vector<std::atomic<void*>> real_;
  std::atomic<int64_t> version_{0};
  Binding* next_ = nullptr;
};

bool isSupportedMajor(int major);

}  // namespace cudnncheck
