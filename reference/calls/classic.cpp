// The classic API's convolutions and simple layers.
#include "reference/calls/formulas.h"

namespace cudnncheck::reference {
namespace {

template <class T>
const T& settingsOf(const Call& call, Name name) {
  const T* settings = call.get<T>(name);
  return settings ? *settings : throw Unsupported("a descriptor of it is not known");
}

Arithmetic arithmeticOf(const Call& call, const Convolution& convolution, DataType type) {
  const std::string algorithm = enumName(call.param(arg::algo).enumType, call.integer(arg::algo));
  Arithmetic arithmetic{.sums = precisionOf(convolution.computeType), .result = precisionOf(type)};
  if (type == DataType::Float && convolution.mathType != fmaMath) arithmetic.factors = Precision::Tf32;
  if (type == DataType::Float && convolution.mathType == convertingMath)
    arithmetic.factors = arithmetic.result = Precision::Half;
  arithmetic.roundsPartialSums = call.function->isBackward();
  arithmetic.transforms = algorithm.find("FFT") != std::string::npos || algorithm.find("WINOGRAD") != std::string::npos;
  return arithmetic;
}

void addConvolution(Formulas& out) {
  const Call& call = out.call;
  const auto& settings = settingsOf<Convolution>(call, arg::convDesc);
  const Sliding sliding{settings.padding, settings.strides, settings.dilation, settings.mode == 0};
  const DataType type = out.roleOf(call.has(arg::w) ? arg::w : arg::dw).layout.type;
  const Arithmetic arithmetic = arithmeticOf(call, settings, type);
  if (isInteger(type)) throw Unsupported("its data is of a type that is not covered");
  if (call.has(arg::dx))
    return out.expect(arg::dx,
                      dataGradient(out.input(arg::dy), out.input(arg::w), out.dims(arg::dx), sliding, arithmetic),
                      arg::alpha);
  if (call.has(arg::dw))
    return out.expect(arg::dw,
                      filterGradient(out.input(arg::x), out.input(arg::dy), out.dims(arg::dw), sliding, arithmetic),
                      arg::alpha);
  Field y = convolution(out.input(arg::x), out.input(arg::w), out.dims(arg::y), sliding, arithmetic);
  if (!call.has(arg::bias)) return out.expect(arg::y, y, arg::alpha);
  const auto scaled = [&](Name scale) { return [&out, scale](Term value) { return out.scalar(scale) * value; }; };
  y = mapped(y, scaled(arg::alpha1));
  if (!out.isZero(arg::alpha2)) y = combined(y, mapped(out.input(arg::z), scaled(arg::alpha2)), operator+);
  // Some algorithms store the sum before they add the bias.
  y = combined(mapped(y, [&](Term sum) { return roundTo(arithmetic.result, sum); }), out.input(arg::bias), operator+);
  out.expect(arg::y,
             mapped(y, [&](Term sum) { return activation(settingsOf<Activation>(call, arg::activationDesc), sum); }));
}

void addSoftmax(Formulas& out) {
  constexpr int64_t fast = 0, logarithm = 2, perInstance = 0;
  const int64_t algorithm = out.call.integer(arg::algo);
  Dims rows = out.dims(arg::y);
  for (size_t axis = 1; axis < (out.call.integer(arg::mode) == perInstance ? rows.size() : 2); ++axis)
    rows.set(axis, 1);
  if (out.call.function->isForward()) {
    const Field x = out.input(arg::x);
    return out.expect(
        arg::y,
        algorithm == logarithm ? combined(x, logSumExp(x, rows), operator-) : softmax(x, rows, algorithm != fast),
        arg::alpha);
  }
  const Field y = out.input(arg::y), dy = out.input(arg::dy);
  if (algorithm != logarithm)
    return out.expect(arg::dx, combined(combined(dy, sumOf(combined(y, dy, operator*), rows), operator-), y, operator*),
                      arg::alpha);
  const Field shares = mapped(y, [](Term value) { return apply(Op::Exp, value); });
  out.expect(arg::dx, combined(dy, combined(shares, sumOf(dy, rows), operator*), operator-), arg::alpha);
}

}  // namespace

bool addClassicFormulas(Formulas& out) {
  const Call& call = out.call;
  const Function& function = *call.function;
  if (function.has(arg::convDesc) && function.has(arg::algo)) {
    addConvolution(out);
  } else if (function.family == Family::Softmax) {
    addSoftmax(out);
  } else if (function.family == Family::Activation && function.isForward()) {
    out.expect(arg::y,
               mapped(out.input(arg::x),
                      [&](Term x) { return activation(settingsOf<Activation>(call, arg::activationDesc), x); }),
               arg::alpha);
  } else if (function.family == Family::Pooling && function.isForward()) {
    const auto& settings = settingsOf<Pooling>(call, arg::poolingDesc);
    const Sliding sliding{settings.padding, settings.strides, Dims::filled(settings.window.size(), 1)};
    out.expect(arg::y, pooling(out.input(arg::x), out.dims(arg::y), settings.window, sliding, settings.mode),
               arg::alpha);
  } else if (function.has(arg::db)) {
    out.expect(arg::db, sumOf(out.input(arg::dy), out.dims(arg::db)), arg::alpha);
  } else {
    return false;
  }
  return true;
}

}  // namespace cudnncheck::reference
