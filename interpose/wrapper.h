// What the generated wrappers are made of. Every call becomes an array of words and goes through `intercept`.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace cudnncheck {

/// An argument or a result: an integer, an address, or the bits of a double.
using Word = uint64_t;

/// How the program reached a wrapper, which tells where the call must go.
struct Route {
  uint8_t linkedMajor = 0;  // by a symbol of that major version of its library, or if 0:
  uint8_t lookUpSlot = 0;   // by dlsym on the library in that slot

  bool operator==(const Route&) const = default;
};

inline constexpr size_t lookUpSlots = 3;

struct Target;
/// Where a function's last call went. The next one nearly always comes the same way.
using LastTarget = std::atomic<const Target*>;
using Forward = Word (*)(void* real, const Word* arguments);

struct Wrapper {
  Forward forward = nullptr;
  std::array<void*, lookUpSlots> lookedUp{};
};

/// Generated. `forward` is null for a function that cannot be wrapped.
Wrapper wrapperOf(uint16_t function);

/// Whether this thread is inside cuDNN or cuBLAS, or inside cudnncheck itself.
bool isInsideCall();
void setInsideCall(bool inside);
/// From 1.
uint32_t thisThreadsNumber();

Word intercept(uint16_t function, Route route, const Word* arguments, void* returnAddress, LastTarget& last);

template <class T>
Word toWord(T value) {
  if constexpr (std::is_floating_point_v<T>)
    return std::bit_cast<Word>(static_cast<double>(value));
  else if constexpr (std::is_pointer_v<T>)
    return reinterpret_cast<Word>(value);
  else
    return static_cast<Word>(value);
}

template <class T>
T fromWord(Word word) {
  if constexpr (std::is_floating_point_v<T>)
    return static_cast<T>(std::bit_cast<double>(word));
  else if constexpr (std::is_pointer_v<T>)
    return reinterpret_cast<T>(word);
  else
    return static_cast<T>(word);
}

template <uint16_t function, class Signature>
struct Wrap;

template <uint16_t function, class Result, class... Arguments>
struct Wrap<function, Result(Arguments...)> {
  static Result enter(Route route, void* returnAddress, Arguments... arguments) {
    static constinit LastTarget last{nullptr};
    const std::array<Word, sizeof...(Arguments)> words{toWord(arguments)...};
    return fromWord<Result>(intercept(function, route, words.data(), returnAddress, last));
  }

  template <uint8_t slot>
  static Result lookedUp(Arguments... arguments) {
    return enter({.lookUpSlot = slot}, __builtin_return_address(0), arguments...);
  }

  template <size_t... index>
  static Word forward(void* real, [[maybe_unused]] const Word* words) {
    auto* const target = reinterpret_cast<Result (*)(Arguments...)>(real);
    if constexpr (std::is_void_v<Result>) {
      target(fromWord<Arguments>(words[index])...);
      return 0;
    } else {
      return toWord(target(fromWord<Arguments>(words[index])...));
    }
  }

  template <size_t... index, size_t... slot>
  static Wrapper make(std::index_sequence<index...> /*arguments*/, std::index_sequence<slot...> /*slots*/) {
    return {&forward<index...>, {reinterpret_cast<void*>(&lookedUp<slot>)...}};
  }
  static Wrapper wrapper() {
    return make(std::index_sequence_for<Arguments...>{}, std::make_index_sequence<lookUpSlots>{});
  }
};

}  // namespace cudnncheck
