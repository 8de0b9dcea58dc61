// Plays made-up calls through the checker. What cuDNN and the driver would answer is given by the test.
#pragma once

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "checker/checker.h"
#include "tests/unit/catch.h"

namespace cudnncheck::test {

/// An argument, with the facts that the preload would gather about it.
struct Given : Argument {
  Given(const Argument& argument) : Argument(argument) {}
  Given(std::nullptr_t) {}
  Given(double value) { bits = std::bit_cast<uint64_t>(value); }
  template <class Integer>
  Given(Integer value) requires std::is_integral_v<Integer> || std::is_enum_v<Integer> {
    bits = static_cast<uint64_t>(value);
  }
};

/// Kept until the tests end.
Values held(std::vector<int64_t> values);

/// A new allocation of that size.
Argument device(int64_t bytes = int64_t{1} << 30);
/// What the driver hands out at the same address, once that one is freed.
inline Argument reallocated(Argument buffer) { return ++buffer.memory.allocation, buffer; }
Argument offset(Argument base, int64_t bytes);
Argument somewhere(Place place);
Argument ints(std::vector<int64_t> values);
/// A size argument, and what its query says after a refusal.
inline Argument sizeNeeding(uint64_t given, int64_t needed) { return {.bits = given, .values = held({needed})}; }
/// A host result, and what cuDNN writes there.
inline Argument result(std::vector<int64_t> values = {}) { return ints(std::move(values)); }

/// Host memory that holds these values, with zeros after them.
template <class... Values>
Argument scalar(Values... values) {
  Argument argument = somewhere(Place::Host);
  argument.scalar.count = 8;
  auto* next = reinterpret_cast<char*>(&argument.scalar.bits);
  ((std::memcpy(next, &values, sizeof values), next += sizeof values), ...);
  return argument;
}

inline constexpr int32_t badParam = 2000, notSupported = 3000;

using Found = std::vector<Finding>;

/// Arguments by name or alias. Of two with one name, the right-hand one counts.
using Named = std::map<std::string, Given>;
Named operator|(const Named& base, Named changes);

class Scene {
 public:
  explicit Scene(int64_t cudnnVersion = 91900);

  using Begun = CheckedCall;

  std::unique_ptr<Begun> begin(std::string_view function, const std::vector<Given>& arguments);
  Found finish(Begun& begun, int32_t status = 0);
  /// The findings before and after it.
  Found call(std::string_view function, const std::vector<Given>& arguments, int32_t status = 0);
  /// The same, where what is left out is the handle, alpha 1, beta 0, a large buffer, or else 0.
  Found run(std::string_view function, const Named& arguments, int32_t status = 0);
  /// Such a call, to be looked at and not checked.
  OwnedCall bound(std::string_view function, const Named& arguments);
  Found observe(const Event& event) { return checker_.deep().observe(event); }
  Found provisional() { return checker_.provisional(); }
  const History& history() { return checker_.history(); }
  Counts counts();
  size_t valueCount() { return checker_.objects().valueCount(); }
  Found end(int exitStatus = 0) {
    Found found = checker_.finish(exitStatus);
    for (Finding& leak : checker_.leaks()) found.push_back(std::move(leak));
    return found;
  }

  uint64_t create(std::string_view function);
  /// Creates a descriptor of that kind ("Tensor") and sets it.
  uint64_t descriptor(const std::string& kind, std::string_view setter, std::vector<Given> settings);
  uint64_t tensor(const std::vector<int64_t>& dims, DataType type = DataType::Float, Format format = Format::Nchw);
  uint64_t strided(const std::vector<int64_t>& dims, const std::vector<int64_t>& strides,
                   DataType type = DataType::Float);
  uint64_t filter(const std::vector<int64_t>& dims, DataType type = DataType::Float, Format format = Format::Nchw);
  uint64_t convolution(int padding = 1, int stride = 1, int dilation = 1, DataType compute = DataType::Float);
  uint64_t activation(ActivationMode mode = ActivationMode::Relu);
  uint64_t rnn(RnnCell cell, int input, int hidden, int auxFlags = 1);
  uint64_t sequences(int vectorSize, const std::vector<int64_t>& lengths, RnnLayout layout = RnnLayout::SequenceMajor);

  int64_t version;
  uint32_t thread = 1;
  int32_t currentDevice = 0;
  bool pageableAccess = false;
  std::string reason, earlierFault;
  std::shared_ptr<const Remedy> remedy;  // what the search will find for the next failure
  std::vector<Operand> operands;         // the facts about those of the next call
  std::string serialisedGraph;
  bool capturing = false, fromLibrary = false;
  std::function<void(const CheckedCall&)> onReturn;
  Site site = 0;  // of every call, unless 0
  const Argument one = scalar(1.F), zero = scalar(0.F);
  uint64_t handle = 0;

 private:
  std::vector<Given> inOrder(std::string_view function, const Named& arguments);

  Tally tally_{};
  Checker checker_;
  VerdictCache verdicts_;
  Site lastSite_ = 0;
};

/// "rule(argument,argument) rule(argument)", without the notes.
std::string summary(const Found& found);
std::string text(const Found& found);
bool has(const Found& found, std::string_view rule);
bool blames(const Found& found, std::string_view rule, std::string_view argument);
bool isQuiet(const Found& found, std::string_view rule);
bool mentions(const Found& found, std::string_view words);

/// Notes that a rule was seen to do that, in the file that RULE_COVERAGE names, and returns `seen`.
/// tests/live/test_rule_coverage.py wants both for every rule.
bool wasSeen(std::string_view behaviour, std::string_view rule, bool seen);

}  // namespace cudnncheck::test

#define FIRES(rule, argument, ...)                                    \
  do {                                                                \
    const Found& foundHere = __VA_ARGS__;                             \
    INFO(text(foundHere));                                            \
    CHECK(wasSeen("fires", rule, blames(foundHere, rule, argument))); \
  } while (false)
/// Neither that rule nor any error or warning.
#define QUIET(rule, ...)                                     \
  do {                                                       \
    const Found& foundHere = __VA_ARGS__;                    \
    INFO(text(foundHere));                                   \
    CHECK(wasSeen("quiet", rule, isQuiet(foundHere, rule))); \
  } while (false)
#define SAYS(words, ...)                  \
  do {                                    \
    const Found& foundHere = __VA_ARGS__; \
    INFO(text(foundHere));                \
    CHECK(mentions(foundHere, words));    \
  } while (false)
