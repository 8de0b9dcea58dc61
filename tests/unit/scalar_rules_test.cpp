#include <cmath>
#include <random>

#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

constexpr uint16_t halfOne = 0x3C00, bfloatOne = 0x3F80;

Found add(Scene& s, const Argument& alpha, const Argument& beta, DataType type = DataType::Float) {
  const auto tensor = s.tensor({1, 1, 2, 2}, type);
  return s.call("cudnnAddTensor", {s.handle, alpha, tensor, device(), beta, tensor, device()});
}

Argument onStack(Argument argument) {
  argument.memory.place = Place::Stack;
  return argument;
}

Argument after(const Argument& first, int64_t bytes, Argument second) {
  second.bits = first.bits + static_cast<uint64_t>(bytes);
  return second;
}

}  // namespace

TEST_CASE("other types read as float") {
  Scene s;
  for (const double value : {1.0, -1.0, 0.5, 2.0, 3.0, 0.1, 0.9, 1e-3, -0.01, 1.0 / 3, 1.0 / 96, double{0.1F}}) {
    INFO(value);
    FIRES("wrong-scalar-type", "alpha", add(s, onStack(scalar(value)), s.zero));
  }
  SAYS("the float 0, but its bytes are the double 1", add(s, scalar(1.0), s.zero));
  SAYS("the half 1", add(s, scalar(halfOne), s.zero, DataType::Half));
  SAYS("the half 1", add(s, scalar(halfOne, uint16_t{0x7FFD}), s.zero, DataType::Half));
  SAYS("the bfloat16 1", add(s, scalar(bfloatOne), s.zero, DataType::BFloat16));
  SAYS("the integer 1", add(s, scalar(1), s.zero));
  SAYS("the integer -1", add(s, scalar(int64_t{-1}), s.zero));
  FIRES("wrong-scalar-type", "beta", add(s, s.one, scalar(1.0)));
  CHECK(summary(add(s, onStack(scalar(1.0)), onStack(scalar(1.0)))) == "wrong-scalar-type(alpha,beta)");

  const Argument halves = scalar(uint16_t{0}, halfOne);
  FIRES("wrong-scalar-type", "alpha",
        add(s, after(halves, 2, scalar(halfOne, uint16_t{0x4000})), halves, DataType::Half));
}

TEST_CASE("other types read as double") {
  Scene s;
  for (const Argument& alpha : {scalar(1.F), scalar(0.3F), scalar(1.F, 2.F), scalar(0.5F, 0x7FFC), scalar(int64_t{1})})
    FIRES("wrong-scalar-type", "alpha", add(s, alpha, scalar(0.0), DataType::Double));
  for (const double value : {0.0, 1.0, 0.1, 1e-300, 1e300, 0.0078125})
    QUIET("wrong-scalar-type", add(s, scalar(value), scalar(value), DataType::Double));
}

TEST_CASE("honest zeros and small values, whatever lies beside them") {
  Scene s;
  for (const float value : {0.F, -0.F, 1e-8F, 1e-20F, 1e-38F, 1e-40F, 1e30F, 1.F / 3, INFINITY})
    for (const float neighbour : {0.F, 1.F, -1.F, 0.5F, 1.5F, 2.F, 6.F, 0.1F, 1e-5F}) {
      INFO(value << " before " << neighbour);
      QUIET("wrong-scalar-type", add(s, scalar(value, neighbour), s.one));
      QUIET("wrong-scalar-type", add(s, s.one, scalar(value, neighbour)));
    }
  QUIET("wrong-scalar-type", add(s, s.one, onStack(scalar(0.F, 1.875F))));  // where a double 1.0 was before
  const Argument pair = scalar(0.F, 1.875F);
  QUIET("wrong-scalar-type", add(s, pair, after(pair, 4, scalar(1.875F))));
}

TEST_CASE("no computed factor is taken for another type") {
  Scene s;
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> exponent(-12, 6);
  size_t alarms = 0;
  for (int round = 0; round < 10000; ++round) {
    const double value = std::pow(10, exponent(random));
    const auto neighbour = static_cast<float>(std::pow(10, exponent(random)));
    alarms +=
        add(s, scalar(static_cast<float>(value), neighbour), onStack(scalar(0.F, static_cast<uint32_t>(random()))))
            .size();
    alarms += add(s, scalar(value), scalar(double{neighbour}), DataType::Double).size();
  }
  CHECK(alarms == 0);
}

}  // namespace cudnncheck::test
