#pragma once

#include <atomic>
#include <cstdint>

namespace cudnncheck {

/// Another library's function that an export of ours hides. Each calling module gets the one that the loader would have
/// given it. Free of locks.
class alignas(64) HiddenFunction {
 public:
  constexpr explicit HiddenFunction(const char* symbol) : symbol_(symbol) {}

  /// If there is none, the program ends as it would have without us.
  template <class Signature>
  Signature* behind(const void* returnAddress) noexcept {
    return reinterpret_cast<Signature*>(callerAt(returnAddress).function);
  }

  bool isCalledByItsOwner(const void* returnAddress) noexcept {
    const Known& caller = callerAt(returnAddress);
    return caller.holds(caller.function);
  }

 private:
  struct Known {
    uint64_t callerBegin, callerEnd;
    void* function;
    const Known* next;

    [[nodiscard]] bool holds(const void* code) const {
      return reinterpret_cast<uint64_t>(code) - callerBegin < callerEnd - callerBegin;
    }
  };

  const Known& callerAt(const void* returnAddress) noexcept {
    const Known* known = known_.load(std::memory_order_acquire);
    if (known && known->holds(returnAddress)) [[likely]]
      return *known;
    return otherCallerAt(returnAddress);
  }
  [[gnu::hot]] const Known& otherCallerAt(const void* returnAddress) noexcept;
  [[gnu::cold]] const Known& addCaller(uint64_t returnAddress) noexcept;

  const char* symbol_;
  std::atomic<const Known*> known_{nullptr};
  std::atomic<bool> hasFirst_{false};
  Known first_{};  // usually the only one, which spares the hook a second cache line
};

}  // namespace cudnncheck
