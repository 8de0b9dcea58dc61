#include <cmath>

#include "checker/verify/result_checker.h"
#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

ObservedTensor clean(const char* name, bool isOutput = false) {
  return {name, name, DataType::Half, {4, 8}, isOutput, true};
}

ObservedTensor holding(double value, ObservedTensor tensor, std::optional<double> expected = {}) {
  tensor.bad = 1;
  tensor.negativeInfinite = std::isinf(value) && value < 0 ? 1 : 0;
  tensor.firstBad = {1, 2};
  tensor.badValue = value;
  if (expected) tensor.atFirstBad = {{1, 2}, value, *expected, 0.5};
  return tensor;
}

ObservedTensor wrong(double got, ObservedTensor tensor) {
  tensor.judged = 100, tensor.wrong = 3;
  tensor.lowestWrong = {3, 0}, tensor.highestWrong = {3, 7};
  tensor.worst = {{3, 1}, got, 2, 0.01};
  return tensor;
}

struct Process {
  Found see(std::vector<ObservedTensor> tensors, Observation seen = {}) {
    seen.function = "cudnnBackendExecute";
    seen.library = "cuDNN 9.19.0";
    seen.gpu = "GPU 3";
    seen.path = seen.sequence = seen.run = ++calls;
    seen.tensors = std::move(tensors);
    return checker.observe(seen, [](Site /*path*/) { return "model.head"; });
  }

  ResultChecker checker;
  uint64_t calls = 0;
};

Found alone(std::vector<ObservedTensor> tensors, Observation seen = {}) {
  return Process().see(std::move(tensors), std::move(seen));
}

const ObservedTensor x = clean("x"), y = clean("y", true);

}  // namespace

TEST_CASE("a result must be the reference's") {
  FIRES("wrong-result", "y", alone({x, wrong(1, y)}));
  SAYS("at [3, 0 to 7] of the half [4, 8]", alone({x, wrong(1, y)}));
  FIRES("wrong-result", "y", alone({x, wrong(NAN, holding(NAN, y, 2))}));
  QUIET("wrong-result", alone({x, y}));
  CHECK(alone({holding(NAN, x), wrong(NAN, holding(NAN, y, 2))}).front().rule == "non-finite-input");
}

TEST_CASE("a second run tells whose fault a wrong result is") {
  const auto after = [](SecondRun again, bool isOfPyTorch = false) {
    return alone({x, wrong(1, y)},
                 {.operation = "convolution", .isOfPyTorch = isOfPyTorch, .engine = 23, .secondRun = again});
  };
  SAYS("GPU 3", after({2}));
  SAYS("a defect of cuDNN 9.19.0", after({1}));
  SAYS("use engine 5", after({1, true, "engine 5", {"engine 4"}}));
  SAYS(R"("operation":"ConvFwd","engine":23)", after({1, true, "engine 5"}, true));
  SAYS("flags(enabled=False)", after({1, true, "", {"engine 4"}}, true));
}

TEST_CASE("a true value must fit its type") {
  const ObservedTensor overflown = holding(INFINITY, y, 1e5);
  FIRES("result-overflows", "y", alone({x, overflown}));
  SAYS("Its true value is 100000, and half ends at 65504", alone({x, overflown}));
  SAYS("run 1 of model.head", alone({x, overflown}));
  ObservedTensor mask = clean("C");
  mask.largest = 65504;
  FIRES("result-overflows", "y", alone({x, holding(-INFINITY, y, -65530)}));
  QUIET("result-overflows", alone({x, mask, holding(-INFINITY, y, -65530)}));
  FIRES("first-non-finite", "y", alone({x, holding(NAN, y)}));
  QUIET("result-overflows", alone({x, holding(NAN, y)}, {.isPadded = true}));
  QUIET("result-overflows", alone({x, holding(NAN, y)}, {.followsFinding = true}));
}

TEST_CASE("a NaN is reported where it arrives, and not where it spreads") {
  Process process;
  const Found first = process.see({holding(NAN, x), holding(NAN, y)}, {.lastClean = 77});
  FIRES("non-finite-input", "x", first);
  CHECK(first.front().related.front().site == 77);
  QUIET("non-finite-input", process.see({holding(NAN, x), holding(NAN, y)}));
  QUIET("non-finite-input", alone({holding(-INFINITY, x), holding(-INFINITY, y)}));
}

TEST_CASE("a scaled gradient may overflow until it reaches a forward pass") {
  Process process;
  const Observation backward{.direction = Direction::Backward, .processUsesHalf = true};
  const Found note = process.see({holding(INFINITY, x), holding(NAN, y)}, backward);
  REQUIRE(note.size() == 1);
  CHECK(note.front().severity == Severity::Note);
  CHECK(process.see({holding(INFINITY, x), holding(NAN, y)}, backward).empty());
  SAYS("reached the weights", process.see({holding(NAN, x), holding(NAN, y)}, {.processUsesHalf = true}));
}

TEST_CASE("inputs must be valid for their operation") {
  ObservedTensor lengths = wrong(1, clean("inputLengths"));
  lengths.type = DataType::Int32;
  FIRES("invalid-input-data", "variance", alone({holding(-0.5, clean("variance")), holding(NAN, y)}));
  FIRES("invalid-input-data", "statistics", alone({wrong(1, clean("statistics")), wrong(1, y)}));
  SAYS("cannot be aligned", alone({lengths, y}));
  QUIET("invalid-input-data", alone({clean("variance"), y}));
}

TEST_CASE("magnitudes keep the largest of ever more runs") {
  Magnitudes layer;
  for (uint64_t run = 1; run <= 1000; ++run) layer.add(run, run == 500 ? 9 : 1);
  CHECK(layer.runsPerPoint == 16);
  CHECK(layer.points.size() == 63);
  CHECK(layer.points[499 / 16] == 9);
  CHECK(std::count(layer.points.begin(), layer.points.end(), 1) == 62);
}

}  // namespace cudnncheck::test
