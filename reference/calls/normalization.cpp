// Batch normalization, and the Normalization functions that generalise it.
#include "reference/calls/formulas.h"

namespace cudnncheck::reference {
namespace {

/// The same parameter has a name of its own in nearly every function.
Name anyOf(const Call& call, std::initializer_list<Name> names) {
  return *std::find_if(names.begin(), names.end() - 1, [&](Name name) { return call.has(name); });
}

FusedOps fusedOpsOf(const Call& call) { return call.has(arg::ops) ? call.choice<FusedOps>(arg::ops) : FusedOps::None; }

void expectOutput(Formulas& out, const Field& standard) {
  const Call& call = out.call;
  Field y = combined(combined(standard, out.input(arg::scale), operator*),
                     out.input(anyOf(call, {arg::bnBias, arg::normBias})), operator+);
  if (fusedOpsOf(call) == FusedOps::AddActivation) y = combined(y, out.input(arg::z), operator+);
  if (fusedOpsOf(call) != FusedOps::None) {
    const auto* settings = call.get<Activation>(arg::activationDesc);
    if (!settings || settings->mode != ActivationMode::Relu) throw Unsupported("its activation is not covered");
    y = mapped(y, [=](Term sum) { return activation(*settings, sum); });
  }
  out.expect(arg::y, y, arg::alpha);
}

void addInference(Formulas& out, Term epsilon) {
  BufferRole variance = out.roleOf(arg::estimatedVariance);
  variance.buffer.isVariance = true;
  expectOutput(out, standardised(out.input(arg::x), out.input(arg::estimatedMean),
                                 inverseDeviation(out.input(variance), epsilon)));
}

void addTraining(Formulas& out, Term epsilon) {
  const Field x = out.input(arg::x), mean = meanOf(x, out.dims(arg::scale)), variance = varianceOf(x, mean.dims);
  const Field inverse = inverseDeviation(variance, epsilon);
  expectOutput(out, standardised(x, mean, inverse));
  out.expect(arg::savedMean, mean);
  out.expect(arg::savedInvVariance, inverse);
  const Term factor = roundTo(out.terms.precision, out.terms.constant(out.call.real(arg::exponentialAverageFactor)));
  const auto expectAverage = [&](Name running, const Field& now) {
    if (out.call[running].bits == 0) return;
    if (out.call.real(arg::exponentialAverageFactor) == 1) return out.expect(running, now);
    const Field earlier = out.input(running);
    out.expect(running, {now.dims, [&](const Indices& index) {
                           return movingAverage(earlier.at(index), now.at(index), factor);
                         }});
  };
  const double count = static_cast<double>(x.dims.product()) / static_cast<double>(mean.dims.product());
  expectAverage(arg::resultRunningMean, mean);
  if (count > 1)
    expectAverage(arg::resultRunningVariance,
                  mapped(variance, [=](Term biased) { return count / (count - 1) * biased; }));
}

void addBackward(Formulas& out, Term epsilon) {
  const Call& call = out.call;
  if (fusedOpsOf(call) != FusedOps::None)
    throw Unsupported("the backward pass of a fused normalization is not covered");
  const Field x = out.input(arg::x), dy = out.input(arg::dy), scale = out.input(arg::scale);
  const bool hasSaved = call[arg::savedMean].bits != 0;
  const Field inverse =
      hasSaved ? out.input(arg::savedInvVariance) : inverseDeviation(varianceOf(x, scale.dims), epsilon);
  const Field standard = standardised(x, hasSaved ? out.input(arg::savedMean) : meanOf(x, scale.dims), inverse);
  out.expect(arg::dx, combined(normalizationGradient(dy, standard, inverse, true), scale, operator*),
             arg::alphaDataDiff);
  out.expect(anyOf(call, {arg::dBnScaleResult, arg::dBnScaleData, arg::dNormScaleData}),
             sumOf(combined(dy, standard, operator*), scale.dims), arg::alphaParamDiff);
  out.expect(anyOf(call, {arg::dBnBiasResult, arg::dBnBiasData, arg::dNormBiasData}), sumOf(dy, scale.dims),
             arg::alphaParamDiff);
}

}  // namespace

bool addNormalizationFormulas(Formulas& out) {
  const Call& call = out.call;
  if (!call.has(arg::paramDesc)) return false;
  const Term epsilon = out.terms.constant(call.real(arg::epsilon));
  if (call.has(arg::estimatedMean))
    addInference(out, epsilon);
  else
    call.function->isBackward() ? addBackward(out, epsilon) : addTraining(out, epsilon);
  return true;
}

}  // namespace cudnncheck::reference
