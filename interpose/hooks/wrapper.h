// What the generated wrappers are made of. Every call becomes an array of words and goes through
// `beforeCall` and `afterCall`.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>

#include "calling/forward.h"

namespace cudnncheck {

/// How the program reached a wrapper, which tells where the call must go.
struct Route {
  uint8_t linkedMajor = 0;  // by a symbol of that major version of its library, or if 0:
  uint8_t lookUpSlot = 0;   // by dlsym on the library in that slot

  bool operator==(const Route&) const = default;
};

inline constexpr size_t lookUpSlots = 3;

struct Target;

/// What a wrapper keeps from call to call.
struct alignas(128) KnownTargets {
  /// Where its last call went. The next one nearly always comes the same way.
  std::atomic<const Target*> last{nullptr};
  std::atomic<bool> hasFirst{false};
  /// Room for the program's first Target. That is usually the only one, and here it costs no further cache miss.
  alignas(8) std::array<std::byte, 112> first{};
};

/// Whether the program has ever asked for PTHREAD_CANCEL_ASYNCHRONOUS.
extern constinit std::atomic<bool> anyThreadCancelsAnywhere;

/// What our dlsym returns for a function, for each slot. Generated.
std::array<void*, lookUpSlots> lookedUpWrappers(uint16_t function);

/// Whether this thread is inside cuDNN or cuBLAS, or inside cudnncheck itself.
bool isInsideCall();
void setInsideCall(bool inside);
/// If it is inside a call, that will never return, and the checking stops.
void noteExitOnThisThread();
/// What the thread has kept belongs to the parent's session.
void forgetThreadStateInChild();
/// From 1.
uint32_t thisThreadsNumber();

/// How a call goes on.
struct Passage {
  void* real;  // null if it is skipped
  bool isChecked;
};

/// The return address follows the arguments once more, and lies there for as long as the call lasts.
Passage beforeCall(uint16_t function, Route route, const Word* arguments, void* returnAddress,
                   KnownTargets& known) noexcept;
/// For a call that is checked. Returns what the program is to get.
Word afterCall(Word result) noexcept;

template <uint16_t function, class Signature>
struct Wrap;

template <uint16_t function, class Result, class... Arguments>
struct Wrap<function, Result(Arguments...)> {
  // Nothing with a destructor is alive while cuDNN runs. This library has its own copy of the unwinder, which could not
  // take part if the program's unwound through here, as it does when a thread is cancelled.
  static Result enter(Route route, void* returnAddress, Arguments... arguments) {
    static constinit KnownTargets known;
    const std::array<Word, sizeof...(Arguments) + 1> words{toWord(arguments)..., toWord(returnAddress)};
    int cancelType = PTHREAD_CANCEL_DEFERRED;
    if (anyThreadCancelsAnywhere.load(std::memory_order_relaxed)) [[unlikely]]
      pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancelType);
    const Passage passage = beforeCall(function, route, words.data(), returnAddress, known);
    const Word result =
        passage.real ? Forwarder<Result(Arguments...)>::spread(reinterpret_cast<Result (*)(Arguments...)>(passage.real),
                                                               words.data(), std::index_sequence_for<Arguments...>{})
                     : 0;
    const Word answer = passage.isChecked ? afterCall(result) : result;
    if (cancelType != PTHREAD_CANCEL_DEFERRED) [[unlikely]]
      pthread_setcanceltype(cancelType, nullptr);
    return fromWord<Result>(answer);
  }

  template <uint8_t slot>
  static Result lookedUp(Arguments... arguments) {
    return enter({.lookUpSlot = slot}, __builtin_return_address(0), arguments...);
  }

  template <size_t... slot>
  static std::array<void*, lookUpSlots> inSlots(std::index_sequence<slot...> /*slots*/) {
    return {reinterpret_cast<void*>(&lookedUp<slot>)...};
  }
};

}  // namespace cudnncheck
