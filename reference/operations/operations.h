// What each operation computes, and how far rounding may take it. The classic API, the graph API and cuBLAS share
// these.
#pragma once

#include "checker/model/value.h"
#include "reference/terms/terms.h"

namespace cudnncheck::reference {

/// Exact for integers and what is unknown.
Precision precisionOf(DataType type);

/// How an engine may compute sums of products.
struct Arithmetic {
  Precision factors = Precision::Exact, sums = Precision::Float;
  Precision result = Precision::Float;
  bool roundsPartialSums = false;  // many of them, to the result's type
  bool transforms = false;         // as Winograd and FFT do
  bool hasLargeTiles = false;
  double termsInPart = 256, mostParts = 64;  // of a sum that is split
};

/// `product` gives the two factors for the values of the variables, and may set a guard.
struct Factors {
  Term a, b, guard;
};
Term sumOfProducts(const Arithmetic& arithmetic, const Field& a, const Field& b, const Dims& extents,
                   const Indices& context, const std::function<Factors(const Indices&)>& product);

/// `sums` + `earlier`, where the parts of a sum may be added to an output one by one, and rounded each time.
Field addedTo(const Field& sums, const Field& earlier, Precision output);

/// Over all places of `wide` that fall on that place of `narrow`.
Term reduceOnto(Fold fold, const Dims& wide, const Dims& narrow, const Indices& index,
                const std::function<Term(const Indices&)>& term);

/// The lengths are those of each batch, and may have no `at`. Beyond the first two the result is undefined.
struct MatrixLengths {
  Field rows, columns, depth;
};
Field matmul(const Field& a, const Field& b, const Dims& result, const Arithmetic& arithmetic,
             const MatrixLengths& lengths = {});

/// One number for each spatial dimension.
struct Sliding {
  Dims padding, strides, dilation;
  bool flips = false;
};

// The groups follow from the channels of x and w.
Field convolution(const Field& x, const Field& w, const Dims& y, const Sliding& sliding, const Arithmetic& arithmetic);
Field dataGradient(const Field& dy, const Field& w, const Dims& dx, const Sliding& sliding,
                   const Arithmetic& arithmetic);
Field filterGradient(const Field& x, const Field& dy, const Dims& dw, const Sliding& sliding,
                     const Arithmetic& arithmetic);
Field pooling(const Field& x, const Dims& y, const Dims& window, const Sliding& sliding, PoolingMode mode);

Term tanh(Term x);
Term sigmoid(Term x);
Term activation(const Activation& settings, Term x);

/// `rows` has 1 for the axes along which the values are normalised, here and below.
Field softmax(const Field& x, const Dims& rows, bool subtractsMaximum);
Field logSumExp(const Field& x, const Dims& rows);
Field sumOf(const Field& x, const Dims& rows);
Field maximumOf(const Field& x, const Dims& rows);
Field meanOf(const Field& x, const Dims& rows);
/// Biased, and about 0 unless it is centred.
Field varianceOf(const Field& x, const Dims& rows, bool isCentred = true);
Field inverseDeviation(const Field& variance, Term epsilon);
/// (x - mean) * inverse. The mean may have no `at`.
Field standardised(const Field& x, const Field& mean, const Field& inverse);
/// Of a normalization's input, from that of its standardised values.
Field normalizationGradient(const Field& gradient, const Field& standard, const Field& inverse, bool isCentred);
/// The new running variance or mean.
Term movingAverage(Term earlier, Term now, Term factor);

/// Element by element, in the first's shape.
Field combined(const Field& a, const Field& b, Term (*combine)(Term, Term));
Field mapped(const Field& a, const std::function<Term(Term)>& map);

}  // namespace cudnncheck::reference
