// Arithmetic in double that also bounds how far a correct library may be off.
#pragma once

#include "platform.h"

namespace cudnncheck::reference {

/// An infinite error says that some step may overflow, and NaN that the value is undefined.
struct Estimate {
  double value, error;
};

PORTABLE double infinity() { return bitsAs<double>(0x7FF0000000000000ULL); }
PORTABLE double notANumber() { return bitsAs<double>(0x7FF8000000000000ULL); }
PORTABLE bool isFinite(double number) { return fabs(number) < infinity(); }
PORTABLE bool isNan(double number) { return !(fabs(number) <= infinity()); }

struct Limits {
  double unit, tiniest, largest;
};

/// Tensor cores cut off float and TF32, so those get a whole last place. Kernels may flush what is below the normal.
PORTABLE Limits limitsOf(Precision precision) {
  constexpr double largestFloat = 3.4028235e38, smallestFloat = 1.2e-38;
  switch (precision) {
    case Precision::Double: return {0x1p-52, 2.3e-308, 1.797e308};
    case Precision::Float: return {0x1p-23, smallestFloat, largestFloat};
    case Precision::Approximate: return {0x1p-13, smallestFloat, largestFloat};
    case Precision::Tf32: return {0x1p-10, smallestFloat, largestFloat};
    case Precision::Half: return {0x1p-11, 0x1p-24, 65504};
    case Precision::BFloat16: return {0x1p-8, smallestFloat, 3.3895314e38};
    default: return {0, 0, infinity()};
  }
}

/// `size` is what the last place is relative to.
PORTABLE Estimate rounded(double value, double error, double size, Precision precision) {
  if (!isFinite(value)) return {value, isNan(error) ? error : 0};
  constexpr double exactEverywhere = 256, exactInFloat = 0x1p24;
  const bool isExactInteger =
      error == 0 && value == floor(value) && size <= (precision <= Precision::Float ? exactInFloat : exactEverywhere);
  if (isExactInteger) return {value, 0};
  const Limits limits = limitsOf(precision);
  return {value, fabs(value) + error > limits.largest ? infinity() : error + limits.unit * size + limits.tiniest};
}

OUTLINED double exactly(Op op, double a, double b) {
  switch (op) {
    case Op::Divide: return a / b;
    case Op::Power: return pow(a, b);
    case Op::Maximum: return isNan(a) || a > b ? a : b;
    case Op::Greater: return a > b ? 1 : 0;
    case Op::Equal: return a == b ? 1 : 0;
    case Op::Exp: return exp(a);
    case Op::Log: return log(a);
    case Op::Sqrt: return sqrt(a);
    case Op::Tanh: return tanh(a);
    case Op::Erf: return erf(a);
    case Op::Floor: return floor(a);
    default: return fabs(a);
  }
}

/// Any function from Op::Divide on, by its values at the ends of its arguments' ranges.
PORTABLE Estimate applied(Op op, Estimate a, Estimate b, Precision precision) {
  const double value = exactly(op, a.value, b.value);
  // Kernels differ in what a comparison makes of a NaN, and in whether they read what is scaled by 0.
  const bool comparesNan = (op == Op::Greater || op == Op::Equal) && (isNan(a.value) || isNan(b.value));
  if (comparesNan || isNan(a.error + b.error)) return {value, notANumber()};
  double error = 0;
  for (int corner = 0; corner < (b.error != 0 ? 4 : 2) && a.error + b.error != 0 && isFinite(value); ++corner) {
    const double other =
        exactly(op, a.value + (corner % 2 == 0 ? a.error : -a.error), b.value + (corner < 2 ? b.error : -b.error));
    error = isNan(other) ? infinity() : fmax(error, fabs(other - value));
  }
  if (op == Op::Divide && b.error != 0 && fabs(b.value) <= b.error) error = infinity();
  if (op == Op::Equal && a.error + b.error != 0 && fabs(a.value - b.value) <= a.error + b.error) error = 1;
  if (op == Op::Maximum || op == Op::Greater || op == Op::Equal || op == Op::Floor || op == Op::Abs)
    return {value, error};
  // Fast forms are off by a few last places: of 1 near a root, and for an exponential also of its argument.
  constexpr double lastPlaces = 8;
  const double size = op == Op::Log || op == Op::Tanh || op == Op::Erf ? fmax(fabs(value), 1.0) : fabs(value);
  const double ofArgument = op == Op::Exp && value != 0 ? fabs(a.value) : op == Op::Power ? 8 * lastPlaces : 0;
  return rounded(value, error, size * (lastPlaces + ofArgument), precision);
}

PORTABLE Estimate product(Estimate a, Estimate b, Precision precision) {
  const double value = a.value * b.value;
  const double ofA = a.error == 0 ? 0 : a.error * (fabs(b.value) + b.error),
               ofB = b.error == 0 ? 0 : b.error * fabs(a.value);
  return rounded(value, ofA + ofB, fabs(value), precision);
}

PORTABLE Estimate selected(Estimate condition, Estimate a, Estimate b) {
  const Estimate taken = condition.value != 0 ? a : b;
  if (condition.error == 0) return taken;
  return {taken.value, isNan(condition.error) ? condition.error : fabs(a.value - b.value) + a.error + b.error};
}

PORTABLE double fromHalf(unsigned bits) {
  const unsigned magnitude = bits & 0x7FFF;
  const double value = magnitude > 0x7C00    ? notANumber()
                       : magnitude == 0x7C00 ? infinity()
                                             : bitsAs<double>(static_cast<Bits>(magnitude) << 42) * 0x1p1008;
  return bits == magnitude ? value : -value;
}

PORTABLE double elementAt(const Buffer& buffer, Count offset) {
  switch (buffer.element) {
    case Element::Float: return reinterpret_cast<const float*>(buffer.address)[offset];
    case Element::Double: return reinterpret_cast<const double*>(buffer.address)[offset];
    case Element::Half: return fromHalf(reinterpret_cast<const unsigned short*>(buffer.address)[offset]);
    case Element::BFloat16:
      return bitsAs<float>(static_cast<unsigned>(reinterpret_cast<const unsigned short*>(buffer.address)[offset])
                           << 16);
    case Element::Int8: return reinterpret_cast<const signed char*>(buffer.address)[offset];
    case Element::UInt8: return reinterpret_cast<const unsigned char*>(buffer.address)[offset];
    case Element::Int32: return reinterpret_cast<const int*>(buffer.address)[offset];
    default: return static_cast<double>(reinterpret_cast<const Count*>(buffer.address)[offset]);
  }
}

/// Every error above is a bound already. The margin is for steps that a kernel takes in another order.
PORTABLE double toleranceOf(Estimate expected, Precision output) {
  constexpr double margin = 1.5;
  const Limits limits = limitsOf(output);
  return margin * (expected.error + limits.unit * fabs(expected.value) + limits.tiniest);
}

/// How many tolerances it is off. Negative if nothing can be said.
PORTABLE double excessOf(const Sample& sample, Precision output, bool isLowerBound) {
  if (!isFinite(sample.expected) || !isFinite(sample.tolerance)) return -1;
  if (fabs(sample.expected) + sample.tolerance > limitsOf(output).largest) return -1;
  if (!isFinite(sample.got)) return isLowerBound ? -1 : infinity();
  const double shortfall = sample.expected - sample.got;
  return shortfall == 0 || (isLowerBound && shortfall < 0) ? 0 : fabs(shortfall) / sample.tolerance;
}

}  // namespace cudnncheck::reference
