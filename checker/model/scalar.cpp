#include "checker/model/scalar.h"

#include <algorithm>
#include <array>
#include <cfenv>
#include <charconv>
#include <cmath>

#include "checker/model/extent.h"

namespace cudnncheck {
namespace {

constexpr int64_t largestPlausibleInteger = 255;

float lowFloat(ScalarBytes bytes) { return std::bit_cast<float>(static_cast<uint32_t>(bytes.bits)); }
float highFloat(ScalarBytes bytes) { return std::bit_cast<float>(static_cast<uint32_t>(bytes.bits >> 32)); }
double fromBFloat16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

double fromHalf(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

bool between(double value, double least, double most) { return std::abs(value) >= least && std::abs(value) <= most; }

/// Whether someone could have typed it: it prints exactly in that many significant digits.
template <class Real>
bool isShortDecimal(Real value, long digits) {
  if (!std::isfinite(value)) return false;
  std::array<char, 32> text{};
  char* end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  return std::count_if(text.begin(), std::find(text.begin(), end, 'e'), [](char c) { return c >= '0'; }) <= digits;
}

bool isReciprocal(double value) { return value == 1 / std::round(1 / value); }

std::optional<MeantAs> asSmallInteger(int64_t value) {
  if (value == 0 || value < -largestPlausibleInteger || value > largestPlausibleInteger) return std::nullopt;
  return MeantAs{"integer", static_cast<double>(value)};
}

/// A round double has four zero bytes first, and so has an honest float 0 beside any other variable.
bool zeroIsDouble(ScalarBytes bytes, const ScalarContext& context) {
  const auto value = std::bit_cast<double>(bytes.bits);
  if (!between(value, 1.0 / 64, 65536)) return false;
  if (context.siblingIsDouble) return true;
  // The upper half of a stack slot, or of a float/double union there, often keeps an earlier double.
  if (context.zeroIsUsual) return !context.onStack && between(value, 0.5, 1);
  const bool neighbourIsRoundFloat = std::fmod(highFloat(bytes), 0.5F) == 0;
  return !neighbourIsRoundFloat || context.outputWouldBeZero;
}

std::optional<MeantAs> asDouble(ScalarBytes bytes, const ScalarContext& context, bool floatIsAbsurd) {
  if (bytes.count < 8 || context.neighbourFollows || !mayBeMeantAsDouble(context.address, bytes.bits))
    return std::nullopt;
  const MeantAs meant{"double", std::bit_cast<double>(bytes.bits)};
  if (static_cast<uint32_t>(bytes.bits) == 0) return zeroIsDouble(bytes, context) ? std::optional(meant) : std::nullopt;
  if (isShortDecimal(lowFloat(bytes), 4)) return std::nullopt;
  if (isShortDecimal(meant.value, 6) || (between(meant.value, 1e-6, 1) && isReciprocal(meant.value))) return meant;
  const bool widenedFloat = meant.value == static_cast<float>(meant.value);
  return floatIsAbsurd && widenedFloat ? std::optional(meant) : std::nullopt;
}

std::optional<MeantAs> asSixteenBits(uint16_t bits, const ScalarContext& context) {
  const MeantAs half{"half", fromHalf(bits)};
  const MeantAs bfloat{"bfloat16", fromBFloat16(bits)};
  const MeantAs meant = context.prefersBFloat16 || std::abs(bfloat.value) == 1 ? bfloat : half;
  return between(meant.value, 1.0 / 1024, 1024) ? std::optional(meant) : std::nullopt;
}

std::optional<MeantAs> misreadAsFloat(ScalarBytes bytes, const ScalarContext& context) {
  if (bytes.count < 4) return std::nullopt;
  const float value = lowFloat(bytes);
  const auto low16 = static_cast<uint16_t>(bytes.bits);
  if (context.distanceToNeighbour == 2) return asSixteenBits(low16, context);  // two floats cannot be that close
  if (value == 1) return std::nullopt;
  if (auto integer = asSmallInteger(static_cast<int32_t>(bytes.bits))) return integer;

  const bool absurd = value != 0 && !between(value, 1e-15, 1e15);
  if (auto wide = asDouble(bytes, context, absurd)) return wide;
  if (value == 0 || isShortDecimal(value, 2)) return std::nullopt;
  const bool zerosFollow = static_cast<uint32_t>(bytes.bits) == low16;
  const bool isOne = low16 == 0x3C00 || low16 == 0x3F80;
  if (zerosFollow || (isOne && (absurd || context.address % 4 == 2))) return asSixteenBits(low16, context);
  return std::nullopt;
}

std::optional<MeantAs> misreadAsDouble(ScalarBytes bytes, const ScalarContext& context) {
  if (bytes.count < 4 || bytes.bits == 0) return std::nullopt;
  const MeantAs meant{"float", lowFloat(bytes)};
  if (bytes.count < 8 || context.distanceToNeighbour == 4 || std::abs(meant.value) == 1) return meant;
  if (auto integer = asSmallInteger(static_cast<int64_t>(bytes.bits))) return integer;
  const auto value = std::bit_cast<double>(bytes.bits);
  if (between(value, 1e-30, 1e30) || !between(meant.value, 1e-9, 1e9) || isShortDecimal(value, 6)) return std::nullopt;
  const bool zerosFollow = bytes.bits >> 32 == 0;
  return zerosFollow || isShortDecimal(lowFloat(bytes), 4) ? std::optional(meant) : std::nullopt;
}

}  // namespace

std::optional<double> scalarValue(const Call& call, const Param& param) {
  return valueAs(call.scalarType, call[param].scalar);
}

std::optional<double> valueAs(std::optional<DataType> type, ScalarBytes bytes) {
  if (!type || bytes.count == 0 || bytes.count < elementBytes(*type)) return std::nullopt;
  switch (*type) {
    case DataType::Float: return lowFloat(bytes);
    case DataType::Double: return std::bit_cast<double>(bytes.bits);
    case DataType::Half: return fromHalf(static_cast<uint16_t>(bytes.bits));
    case DataType::BFloat16: return fromBFloat16(static_cast<uint16_t>(bytes.bits));
    case DataType::Int32: return static_cast<int32_t>(bytes.bits);
    case DataType::Int64: return static_cast<double>(static_cast<int64_t>(bytes.bits));
    default: return std::nullopt;
  }
}

std::optional<MeantAs> misreadAs(DataType type, ScalarBytes bytes, const ScalarContext& context) {
  std::optional<MeantAs> meant;
  std::fenv_t programsOwn;
  std::feholdexcept(&programsOwn);  // the bytes may be a NaN, and the program may trap on those
  if (type == DataType::Float) meant = misreadAsFloat(bytes, context);
  if (type == DataType::Double) meant = misreadAsDouble(bytes, context);
  std::fesetenv(&programsOwn);
  return meant;
}

}  // namespace cudnncheck
