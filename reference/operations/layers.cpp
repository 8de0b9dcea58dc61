// Activations, softmax and normalizations.
#include "reference/device/estimate.h"
#include "reference/operations/operations.h"

namespace cudnncheck::reference {
namespace {

Field reduced(Fold fold, const Field& x, const Dims& rows) {
  return {rows, [=](const Indices& index) { return reduceOnto(fold, x.dims, rows, index, x.at); }};
}

Field exponentials(const Field& x, const Dims& rows, bool subtractsMaximum) {
  return mapped(subtractsMaximum ? combined(x, maximumOf(x, rows), operator-) : x,
                [](Term a) { return apply(Op::Exp, a); });
}

Term square(Term a) { return a * a; }

}  // namespace

Term tanh(Term x) {
  return x.terms->apply(Op::Tanh, {x},
                        x.terms->precision == Precision::Float ? Precision::Approximate : x.terms->precision);
}

Term sigmoid(Term x) { return 0.5 * tanh(0.5 * x) + 0.5; }

Term activation(const Activation& settings, Term x) {
  const Term zero = x.terms->constant(0);
  switch (settings.mode) {
    case ActivationMode::Sigmoid: return sigmoid(x);
    case ActivationMode::Relu: return apply(Op::Maximum, x, zero);
    case ActivationMode::Tanh: return tanh(x);
    case ActivationMode::ClippedRelu:
      return minimum(apply(Op::Maximum, x, zero), roundTo(x.terms->precision, x.terms->constant(settings.coefficient)));
    case ActivationMode::Elu:
      return select(apply(Op::Greater, x, zero), x, settings.coefficient * (apply(Op::Exp, x) + -1));
    case ActivationMode::Identity: return x;
    case ActivationMode::Swish: return x * sigmoid(settings.swishBeta * x);
  }
  throw Unsupported("its activation is not covered");
}

Field maximumOf(const Field& x, const Dims& rows) { return reduced(Fold::Maximum, x, rows); }

Field sumOf(const Field& x, const Dims& rows) { return reduced(Fold::Sum, x, rows); }

Field softmax(const Field& x, const Dims& rows, bool subtractsMaximum) {
  const Field terms = exponentials(x, rows, subtractsMaximum);
  return combined(terms, sumOf(terms, rows), operator/);
}

Field logSumExp(const Field& x, const Dims& rows) {
  return combined(sumOf(exponentials(x, rows, true), rows), reduced(Fold::Maximum, x, rows),
                  [](Term sum, Term largest) { return apply(Op::Log, sum) + largest; });
}

Field meanOf(const Field& x, const Dims& rows) {
  const double share = static_cast<double>(rows.product()) / static_cast<double>(x.dims.product());
  return mapped(sumOf(x, rows), [=](Term sum) { return share * sum; });
}

/// A kernel may take the mean's square from the mean of the squares, and so lose what that rounds away.
Field varianceOf(const Field& x, const Dims& rows, bool isCentred) {
  if (!isCentred) return meanOf(mapped(x, square), rows);
  const Field mean = meanOf(x, rows);
  return combined(meanOf(mapped(combined(x, mean, operator-), square), rows), mean, [](Term variance, Term centre) {
    constexpr double lastPlaces = 64;
    return apply(Op::Widen, variance, lastPlaces * limitsOf(centre.terms->precision).unit * square(centre));
  });
}

Field inverseDeviation(const Field& variance, Term epsilon) {
  return mapped(variance, [=](Term value) { return 1.0 / apply(Op::Sqrt, value + epsilon); });
}

Field standardised(const Field& x, const Field& mean, const Field& inverse) {
  return combined(mean.at ? combined(x, mean, operator-) : x, inverse, operator*);
}

Field normalizationGradient(const Field& gradient, const Field& standard, const Field& inverse, bool isCentred) {
  const Field along = combined(standard, meanOf(combined(gradient, standard, operator*), inverse.dims), operator*);
  const Field centred = isCentred ? combined(gradient, meanOf(gradient, inverse.dims), operator-) : gradient;
  return combined(combined(centred, along, operator-), inverse, operator*);
}

Term movingAverage(Term earlier, Term now, Term factor) { return (1.0 - factor) * earlier + factor * now; }

}  // namespace cudnncheck::reference
