// Convolutions and pooling.
#include "reference/device/estimate.h"
#include "reference/operations/operations.h"

namespace cudnncheck::reference {
namespace {

double real(int64_t number) { return static_cast<double>(number); }

struct Channels {
  int64_t inputs, outputs;  // of one group
};

Channels channelsOf(const Dims& x, const Dims& w, const Dims& y, const Sliding& sliding) {
  const size_t spatial = x.size() - 2;
  const int64_t groups = x[1] / w[1];
  if (x.size() < 3 || w.size() != x.size() || y.size() != x.size() || sliding.strides.size() != spatial ||
      sliding.dilation.size() != spatial || groups * w[1] != x[1] || w[0] != y[1] || w[0] % groups != 0 || x[0] != y[0])
    throw Unsupported("the shapes of a convolution do not fit");
  return {w[1], w[0] / groups};
}

/// How far into the padded input a tap of the filter reaches, less the padding.
Term reachOf(Term tap, int64_t taps, const Sliding& sliding, size_t axis) {
  const double dilation = real(sliding.dilation[axis - 2]), padding = real(sliding.padding[axis - 2]);
  return tap.terms->weighted({tap}, {sliding.flips ? -dilation : dilation},
                             (sliding.flips ? real(taps - 1) * dilation : 0) - padding);
}

/// Completes `input` with the place that this output and this tap meet. Returns whether that is no padding.
Term placeInInput(const Dims& x, const Dims& taps, const Sliding& sliding, const Indices& output, const Indices& tap,
                  Indices& input) {
  Term isInside;
  for (size_t axis = 2; axis < x.size(); ++axis) {
    const Term reach = reachOf(tap[axis], taps[axis], sliding, axis);
    input.push_back(reach.terms->weighted({output[axis], reach}, {real(sliding.strides[axis - 2]), 1}));
    isInside = both(isInside, within(input.back(), x[axis]));
  }
  return isInside;
}

/// Among all groups, from a channel of the other side and one within the group.
Term channelInGroup(Term other, int64_t othersPerGroup, Term own, int64_t ownPerGroup) {
  return own.terms->weighted({quotient(other, othersPerGroup), own}, {real(ownPerGroup), 1});
}

Dims withFirstTwo(Dims dims, int64_t first, int64_t second) {
  dims.set(0, first);
  dims.set(1, second);
  return dims;
}

Arithmetic forFilter(Arithmetic arithmetic, const Dims& w) {
  arithmetic.hasLargeTiles = *std::max_element(w.begin() + 2, w.end()) > 3;
  return arithmetic;
}

/// Its sums are long, and are split over the whole GPU. Two engines do more than their notes say: one for
/// depthwise filters keeps short parts in the result's type, and one without tensor cores uses Winograd's transform.
Arithmetic forFilterGradient(Arithmetic arithmetic, const Dims& dw) {
  arithmetic.mostParts = 512;
  arithmetic.transforms |=
      arithmetic.factors == Precision::Float && dw.size() == 4 && dw[2] == dw[3] && (dw[2] == 3 || dw[2] == 5);
  if (dw[1] == 1 && arithmetic.result > Precision::Float)
    arithmetic.roundsPartialSums = true, arithmetic.termsInPart = 64, arithmetic.mostParts = infinity();
  return forFilter(arithmetic, dw);
}

}  // namespace

Field convolution(const Field& x, const Field& w, const Dims& y, const Sliding& sliding, const Arithmetic& arithmetic) {
  const Channels channels = channelsOf(x.dims, w.dims, y, sliding);
  return {y, [=](const Indices& output) {
            return sumOfProducts(
                forFilter(arithmetic, w.dims), x, w, withFirstTwo(w.dims, 1, channels.inputs), output,
                [&](Indices tap) {
                  tap[0] = output[1];
                  Indices input{output[0], channelInGroup(output[1], channels.outputs, tap[1], channels.inputs)};
                  const Term isInside = placeInInput(x.dims, w.dims, sliding, output, tap, input);
                  return Factors{x.at(input), w.at(tap), isInside};
                });
          }};
}

Field dataGradient(const Field& dy, const Field& w, const Dims& dx, const Sliding& sliding,
                   const Arithmetic& arithmetic) {
  const Channels channels = channelsOf(dx, w.dims, dy.dims, sliding);
  return {dx, [=](const Indices& input) {
            return sumOfProducts(forFilter(arithmetic, w.dims), dy, w, withFirstTwo(w.dims, channels.outputs, 1), input,
                                 [&](Indices tap) {
                                   tap[0] = channelInGroup(input[1], channels.inputs, tap[0], channels.outputs);
                                   tap[1] = remainder(input[1], channels.inputs);
                                   Indices output{input[0], tap[0]};
                                   Term meets;
                                   for (size_t axis = 2; axis < dx.size(); ++axis) {
                                     const Term start = tap[0].terms->weighted(
                                         {input[axis], reachOf(tap[axis], w.dims[axis], sliding, axis)}, {1, -1});
                                     output.push_back(quotient(start, sliding.strides[axis - 2]));
                                     meets = both(both(meets, within(remainder(start, sliding.strides[axis - 2]), 1)),
                                                  within(output.back(), dy.dims[axis]));
                                   }
                                   return Factors{dy.at(output), w.at(tap), meets};
                                 });
          }};
}

Field filterGradient(const Field& x, const Field& dy, const Dims& dw, const Sliding& sliding,
                     const Arithmetic& arithmetic) {
  const Channels channels = channelsOf(x.dims, dw, dy.dims, sliding);
  return {dw, [=](const Indices& tap) {
            return sumOfProducts(
                forFilterGradient(arithmetic, dw), x, dy, withFirstTwo(dy.dims, dy.dims[0], 1), tap,
                [&](Indices output) {
                  output[1] = tap[0];
                  Indices input{output[0], channelInGroup(tap[0], channels.outputs, tap[1], channels.inputs)};
                  const Term isInside = placeInInput(x.dims, dw, sliding, output, tap, input);
                  return Factors{x.at(input), dy.at(output), isInside};
                });
          }};
}

Field pooling(const Field& x, const Dims& y, const Dims& window, const Sliding& sliding, PoolingMode mode) {
  Dims taps{1, 1};
  for (const int64_t length : window) taps.append(length);
  if (taps.size() != x.dims.size() || y.size() != taps.size()) throw Unsupported("the shapes of a pooling do not fit");
  return {y, [=](const Indices& output) {
            Terms& terms = *output.front().terms;
            const auto over = [&](Fold fold, bool onlyCounts) {
              const Accumulation inTurn{.ofMagnitudes =
                                            onlyCounts ? 0 : limitsOf(terms.precision).unit * real(taps.product())};
              return terms.reduce(fold, taps, output, inTurn, [&](const Indices& tap) {
                Indices input{output[0], output[1]};
                const Term isInside = placeInInput(x.dims, taps, sliding, output, tap, input);
                return Guarded{onlyCounts ? terms.constant(1) : x.at(input), isInside};
              });
            };
            if (mode == PoolingMode::AverageWithoutPadding) return over(Fold::Sum, false) / over(Fold::Sum, true);
            return mode == PoolingMode::AverageWithPadding
                       ? over(Fold::Sum, false) / terms.constant(real(taps.product()))
                       : over(Fold::Maximum, false);
          }};
}

}  // namespace cudnncheck::reference
