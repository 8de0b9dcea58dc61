// The key of a whole call: a hash of all that a check can decide by, taken straight from the arguments.
//
// It leaves out what differs between the rounds of any loop and decides nothing: which object has a value, and the
// addresses of host arrays, of results and of a graph's scalars. It also leaves out what only the driver, the history
// and the call's return can tell, which RepeatCache compares by itself.
#pragma once

#include "calling/forward.h"
#include "checker/model/hash.h"
#include "checker/model/object_store.h"
#include "checker/model/scalar.h"
#include "checker/model/settings.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {

/// What it takes to read a call of one function, in one cache line. Each mask has a bit for each parameter.
struct KeyLayout {
  /// `isUsable` is false for a function whose calls depend on more than a key can hold.
  explicit KeyLayout(const Function& function);

  uint64_t words = 0;  // that count as they are: numbers, and the addresses of device data and of scalars
  uint64_t objects = 0, scalars = 0;
  uint64_t hostPointers = 0;  // the arrays and the results
  uint64_t arrays = 0;
  uint64_t answers = 0;        // the results that are no new object
  uint64_t narrowAnswers = 0;  // of 4 bytes, not 8
  uint8_t arrayLength = 0;     // the place of the argument that gives it for all
  uint8_t argumentCount = 0;
  Step step = Step::None;
  bool isUsable = false, isBlas = false, launchesWork = false, asksAboutNetwork = false, startsWithHandle = false;
};

/// Which addresses of a variant pack a plan reads a value from. Each mask has a bit for each address.
struct ValueOperands {
  uint64_t key = 0;  // the values of the handle, the plan and the pack
  uint32_t all = 0, floats = 0;
};

struct CallKey {
  static constexpr size_t longestList = 32;

  uint64_t key = 0;     // 0 if the call has none
  uint64_t values = 0;  // the part of it that comes from the objects' values
  size_t addressCount = 0;
  /// The latest handle, which spares most calls a look-up.
  struct {
    Word address = 0;
    uint64_t revision = 0;
    ValueId value = 0;
  } handle;
  std::array<uint64_t, maxParams> serials;  // of the object arguments
  /// Those that a variant pack is being given, or that it holds when it is run.
  std::array<int64_t, longestList> addresses;
  uint32_t readByValue = 0;  // a bit for each of those that counts by what it points to
  FlatTable<ValueOperands> valueOperands;

  [[gnu::always_inline]] void read(const KeyLayout& layout, const Word* arguments, uint64_t seed, ObjectStore& store) {
    uint64_t hash = seed;
    key = values = addressCount = 0;
    for (const size_t place : placesIn(layout.words)) hash = mixed(hash, arguments[place]);
    if (layout.startsWithHandle && !addHandle(arguments[0], store)) return;
    for (const size_t place : placesIn(layout.objects & ~uint64_t{layout.startsWithHandle}))
      if (!addObject(layout, arguments[place], place, hash, store)) return;
    if (layout.step == Step::Run && !addPackAddresses(hash)) return;
    for (const size_t place : placesIn(layout.hostPointers))
      if (!addHostPointer(layout, arguments, place, hash)) return;
    for (const size_t place : placesIn(layout.scalars))
      if (!addScalar(layout, arguments[place], hash)) return;
    key = mixed(hash, values);
  }

  static ParamSet::Range<size_t> placesIn(uint64_t mask) { return {0, mask}; }

 private:
  [[gnu::always_inline]] bool addHandle(Word address, ObjectStore& store) {
    if (const uint64_t revision = store.handleRevision(); address != handle.address || revision != handle.revision)
        [[unlikely]] {
      if (!store.identify(address, [&](ValueId value, const Object& /*object*/) { handle.value = value; }))
        return false;
      handle.address = address;
      handle.revision = revision;
    }
    values = mixed(values, handle.value);
    return true;
  }

  [[gnu::always_inline]] bool addObject(const KeyLayout& layout, Word address, size_t place, uint64_t& hash,
                                        ObjectStore& store) {
    if (address == 0) return values = mixed(values, 0), true;
    const auto add = [&](ValueId value, uint64_t serial) {
      values = mixed(values, value);
      serials[place] = serial;
      if (layout.asksAboutNetwork && place == 1) hash = mixed(hash, serial);  // its weights are followed by that
    };
    if (const auto seen = layout.step == Step::Run ? std::nullopt : store.glimpse(address))
      return add(seen->value, seen->serial), true;
    return store.identify(address, [&](ValueId value, const Object& object) {
      add(value, object.serial);
      if (layout.step != Step::Run || place != 2) return;
      addressCount = object.addresses.size();
      for (size_t index = 0; index < std::min(addressCount, longestList); ++index)
        addresses[index] = static_cast<int64_t>(object.addresses[index]);
    }) && addressCount <= longestList;
  }

  [[gnu::always_inline]] bool addPackAddresses(uint64_t& hash) {
    const ValueOperands* byValue = valueOperands.find(values);
    readByValue = byValue ? byValue->all : 0;
    for (size_t index = 0; index < addressCount; ++index) {
      const auto address = static_cast<uint64_t>(addresses[index]);
      if ((readByValue >> index & 1) == 0) [[likely]]
        hash = mixed(hash, address);
      else if (!addValueOperand(address, (byValue->floats >> index & 1) != 0, hash))
        return false;
    }
    return true;
  }

  /// Frameworks keep such a value at another address in each call, and before other bytes.
  static bool addValueOperand(Word address, bool isFloat, uint64_t& hash);

  [[gnu::always_inline]] bool addHostPointer(const KeyLayout& layout, const Word* arguments, size_t place,
                                             uint64_t& hash) {
    const Word address = arguments[place];
    if (address == 0) return hash = mixed(hash, 0), true;
    const bool isArray = (layout.arrays >> place & 1) != 0, isWide = layout.step == Step::Set;
    const uint64_t count = isArray ? arguments[layout.arrayLength] : 1;
    const int64_t size = isWide || (!isArray && (layout.narrowAnswers >> place & 1) == 0) ? 8 : 4;
    if (count > longestList || address % 4 != 0) return false;
    const auto type = static_cast<AttributeType>(isWide ? arguments[2] : 0);
    if (isWide && type != AttributeType::Int64 && type != AttributeType::Pointer) return false;
    const int64_t bytes = static_cast<int64_t>(count) * size;
    const bool isOnStack = roomOnStack(address) > static_cast<uint64_t>(bytes);
    if (!isOnStack && readableBytes(address, std::max<int64_t>(bytes, 1)) < std::max<int64_t>(bytes, 1)) return false;
    hash = mixed(hash, isOnStack ? 1 : 2);
    if (!isArray) return true;
    if (isWide && holdsPackAddresses(static_cast<Attribute>(arguments[1])))
      for (; addressCount < count; ++addressCount)
        addresses[addressCount] = static_cast<int64_t>(peek(address + 8 * addressCount, 8));
    else
      for (uint64_t at = address; at < address + static_cast<uint64_t>(bytes); at += 4) hash = mixed(hash, peek(at, 4));
    return true;
  }

  [[gnu::always_inline]] static bool addScalar(const KeyLayout& layout, Word address, uint64_t& hash) {
    constexpr int64_t bytes = sizeof(double);
    if (address == 0) return true;
    // Off the stack, one of cuBLAS's may be in memory that is the GPU's to read.
    if (roomOnStack(address) < bytes && (layout.isBlas || readableBytes(address, bytes) != bytes)) return false;
    hash = mixed(hash, peek(address, bytes));
    return true;
  }
};

}  // namespace cudnncheck
