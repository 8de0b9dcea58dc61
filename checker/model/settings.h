// The part of a call that decides what is computed: its function, numbers, enums, host arrays, the values of its
// descriptors, and which pointers are NULL. Whatever is derived from that alone can be kept for the next such call.
#pragma once

#include "checker/model/call.h"
#include "checker/model/hash.h"

namespace cudnncheck {

/// An argument without its address, its memory, or which object it is.
struct ArgumentSetting {
  uint64_t bits = 0;  // a number; of a pointer, only whether it is NULL
  Values values;      // of an array
  bool used = true;
  int64_t bytes = -1;
  const Value* value = nullptr;

  [[nodiscard]] int64_t integer() const { return static_cast<int64_t>(bits); }
  [[nodiscard]] double real() const { return std::bit_cast<double>(bits); }
  [[nodiscard]] int64_t size() const { return integer() < 0 ? hugeSize : integer(); }
};

/// A variant pack's pointers and its workspace are addresses, and no settings.
inline bool holdsPackAddresses(Attribute attribute) {
  return attribute == Attribute::PackPointers || attribute == Attribute::PackWorkspace;
}

inline bool setsPackAddresses(const Call& call) {
  return call.function->step == Step::Set && holdsPackAddresses(static_cast<Attribute>(call.arguments[1].bits));
}

/// Shows of a call only what `settingsKey` covers. The one exception is how it ended, which is the same for all calls
/// whose verdict is kept.
class Settings {
 public:
  Settings(const Call& call) : function(call.function), version(call.version), graph(call.graph), call_(call) {}

  const Function* const function;
  const int64_t version;
  const Graph* const graph;

  ArgumentSetting operator[](const Param& param) const {
    const Argument& argument = call_[param];
    const bool isArray = param.role == Role::DeviceData || (param.role == Role::HostArray && !setsPackAddresses(call_));
    return {function->numbers.has(param) ? argument.bits : argument.bits != 0, isArray ? argument.values : Values(),
            argument.used, argument.bytes, argument.object ? argument.object->value : nullptr};
  }
  ArgumentSetting operator[](Name name) const { return (*this)[param(name)]; }

  [[nodiscard]] const std::vector<Param>& params() const { return function->params; }
  [[nodiscard]] bool has(Name name) const { return function->has(name); }
  [[nodiscard]] const Param& param(Name name) const { return function->param(name); }
  [[nodiscard]] int64_t integer(Name name) const { return (*this)[name].integer(); }
  [[nodiscard]] double real(Name name) const { return (*this)[name].real(); }
  [[nodiscard]] Dims dims(Name name) const { return Dims((*this)[name].values); }
  [[nodiscard]] const Tensor* tensor(Name name) const { return call_.tensor(name); }

  template <class Enum>
  [[nodiscard]] Enum choice(Name name) const {
    return static_cast<Enum>(integer(name));
  }

  template <class T, class Which>
  [[nodiscard]] const T* get(const Which& which) const {
    return call_.get<T>(which);
  }

  /// Of a plan's run: one for each pointer of its pack, and a last one for the workspace.
  [[nodiscard]] size_t operandCount() const { return call_.operands.size(); }
  [[nodiscard]] const TensorUse& operand(size_t place) const { return call_.operands[place]; }

  /// Of a cuBLAS call, which then leaves its inputs unread.
  [[nodiscard]] bool alphaIsZero() const;
  /// cudnn-frontend has a plan load its kernels by running it on stand-ins, inside a capture that it discards. No
  /// verdict is kept for a call in a capture.
  [[nodiscard]] bool isWarmUp() const;

  [[nodiscard]] bool failed() const { return call_.failed(); }
  [[nodiscard]] Outcome outcome() const { return call_.outcome(); }
  [[nodiscard]] const Remedy* remedy() const { return call_.remedy; }

 private:
  const Call& call_;
};

/// A bit for each two of the descriptors to be filled that are one and the same.
inline uint64_t repeatedTargets(const Call& call) {
  uint64_t pairs = 0;
  for (const size_t first : call.function->changed.places())
    for (const size_t second : call.function->changed.places())
      if (first < second) pairs = pairs << 1 | (call.arguments[first].bits == call.arguments[second].bits);
  return pairs;
}

/// The one definition of "the same settings": equal for calls that `Settings` shows alike. `valueOf` gives the id of an
/// object argument's value, or 0, and is asked once for each that is not NULL. The key starts from `seed`.
template <class ValueOf>
[[gnu::always_inline]] inline uint64_t settingsKey(const Call& call, uint64_t seed, const ValueOf& valueOf) {
  const Function& function = *call.function;
  uint64_t key = mixed(seed, call.version << 16 | function.id), given = 0;
  for (const size_t index : function.numbers.places()) key = mixed(key, call.arguments[index].bits);
  for (const size_t index : function.pointers.places()) given = given << 1 | (call.arguments[index].bits != 0);
  for (const size_t index : function.objects.places())
    if (call.arguments[index].bits != 0) key = mixed(key, valueOf(index));
  for (const size_t index : function.arrays.places()) {
    const Values values = call.arguments[index].values;
    key = mixed(key, values.size());
    if (!setsPackAddresses(call))
      for (const int64_t value : values) key = mixed(key, value);
  }
  if (function.changesSeveral) key = mixed(key, repeatedTargets(call));
  if (function.api == Api::Cublas) given = given << 1 | Settings(call).alphaIsZero();
  return mixed(key, given);
}

/// The same for a bound call, whichever handle it uses.
inline uint64_t configurationKey(const Call& call) {
  return settingsKey(call, 0, [&](size_t index) {
    const Object* object = call.arguments[index].object;
    return object && !call.params()[index].isHandle() ? object->value->id : 0;
  });
}

/// Equal for a search and a convolution with the same descriptors, however the layouts are named and whatever the math
/// types.
uint64_t convolutionKey(const Settings& call);

}  // namespace cudnncheck
