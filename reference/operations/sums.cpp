// Reductions and matrix products.
#include "reference/device/estimate.h"
#include "reference/operations/operations.h"

namespace cudnncheck::reference {
namespace {

/// Partial sums of mixed signs are rounded at random, and those of one sign may all be rounded the same way. `longest`
/// is how many terms one thread is taken to add in a row.
Accumulation accumulationIn(Precision precision, double count, double longest) {
  const Limits limits = limitsOf(precision);
  return {limits.unit * (std::sqrt(count) + 2), limits.unit * std::min(count, longest) / 8, 0, 0, limits.largest};
}

}  // namespace

Precision precisionOf(DataType type) {
  switch (type) {
    case DataType::Float: return Precision::Float;
    case DataType::Double: return Precision::Double;
    case DataType::Half: return Precision::Half;
    case DataType::BFloat16: return Precision::BFloat16;
    default: return Precision::Exact;
  }
}

Term sumOfProducts(const Arithmetic& arithmetic, const Field& a, const Field& b, const Dims& extents,
                   const Indices& context, const std::function<Factors(const Indices&)>& product) {
  Terms& terms = *context.front().terms;
  const auto count = static_cast<double>(extents.product());
  Accumulation accumulation = accumulationIn(arithmetic.sums, count, count);
  // Any engine may split the sum, and keep the parts in the result's type.
  const Limits ofResult = limitsOf(arithmetic.result);
  const double parts = std::min(count / arithmetic.termsInPart, arithmetic.mostParts);
  const double atRandom = arithmetic.roundsPartialSums ? std::max(8.0, 2 + 1.5 * std::sqrt(parts)) : 3;
  accumulation.ofNorm = ofResult.unit * atRandom;
  accumulation.ofResult += ofResult.unit * (arithmetic.roundsPartialSums ? std::max(8.0, parts / 4) : 1);
  accumulation.least = ofResult.tiniest * atRandom;
  accumulation.limit = std::min(accumulation.limit, ofResult.largest);
  const Term sum = terms.reduce(Fold::Sum, extents, context, accumulation, [&](const Indices& variables) {
    const Factors factors = product(variables);
    const Indices two{roundTo(arithmetic.factors, factors.a), roundTo(arithmetic.factors, factors.b)};
    return Guarded{terms.apply(Op::Multiply, two, arithmetic.sums), factors.guard};
  });
  if (!arithmetic.transforms || a.buffer < 0 || b.buffer < 0) return sum;
  // A transform spreads the error of the largest input over its neighbours.
  const Precision coarsest = std::max(arithmetic.factors, arithmetic.result);
  const double ofLargeTiles = arithmetic.hasLargeTiles && coarsest != Precision::Double ? 0x1p-8 : 0;
  const double share = limitsOf(coarsest).unit * (coarsest <= Precision::Float ? 1024 : 8) + ofLargeTiles;
  const Term largest = std::sqrt(count) * terms.given(Op::Largest, a.buffer) * terms.given(Op::Largest, b.buffer);
  return apply(Op::Widen, sum, share * roundTo(coarsest, largest));
}

Field addedTo(const Field& sums, const Field& earlier, Precision output) {
  const Field error = mapped(earlier, [=](Term addend) { return 8 * limitsOf(output).unit * addend; });
  return combined(combined(sums, earlier, operator+), error,
                  [](Term sum, Term more) { return apply(Op::Widen, sum, more); });
}

Term reduceOnto(Fold fold, const Dims& wide, const Dims& narrow, const Indices& index,
                const std::function<Term(const Indices&)>& term) {
  constexpr double longestRow = 16384;
  Terms& terms = *index.front().terms;
  Dims extents;
  for (size_t axis = 0; axis < wide.size(); ++axis) {
    if (narrow.size() != wide.size() || wide[axis] % narrow[axis] != 0)
      throw Unsupported("the result of a reduction does not divide its input");
    extents.append(wide[axis] / narrow[axis]);
  }
  const Accumulation accumulation = accumulationIn(terms.precision, static_cast<double>(extents.product()), longestRow);
  return terms.reduce(fold, extents, index, accumulation, [&](const Indices& variables) {
    Indices place;
    for (size_t axis = 0; axis < wide.size(); ++axis)
      place.push_back(terms.weighted({index[axis], variables[axis]}, {static_cast<double>(extents[axis]), 1}));
    return Guarded{term(place)};
  });
}

Field matmul(const Field& a, const Field& b, const Dims& result, const Arithmetic& arithmetic,
             const MatrixLengths& lengths) {
  const size_t row = result.size() - 2, column = row + 1;
  const int64_t depth = a.dims[column];
  if (result.size() < 2 || b.dims[row] != depth || a.dims[row] != result[row] || b.dims[column] != result[column])
    throw Unsupported("the shapes of a matrix product do not fit");
  return {result, [=](const Indices& index) {
            const auto isBelow = [&](const Field& length, Term place) {
              return apply(Op::Greater, length.spreadOver(result, index), place);
            };
            const auto factor = [&](const Field& matrix, size_t axis, Term step) {
              Dims dims = result;
              Indices place = index;
              dims.set(axis, depth);
              place[axis] = step;
              return matrix.spreadOver(dims, place);
            };
            Term sum = sumOfProducts(arithmetic, a, b, {depth}, index, [&](const Indices& step) {
              return Factors{factor(a, column, step[0]), factor(b, row, step[0]),
                             lengths.depth.at ? isBelow(lengths.depth, step[0]) : Term{}};
            });
            if (lengths.rows.at) sum = apply(Op::Only, sum, isBelow(lengths.rows, index[row]));
            return lengths.columns.at ? apply(Op::Only, sum, isBelow(lengths.columns, index[column])) : sum;
          }};
}

Field combined(const Field& a, const Field& b, Term (*combine)(Term, Term)) {
  return {a.dims, [=](const Indices& index) { return combine(a.at(index), b.spreadOver(a.dims, index)); }};
}

Field mapped(const Field& a, const std::function<Term(Term)>& map) {
  return {a.dims, [=](const Indices& index) { return map(a.at(index)); }};
}

}  // namespace cudnncheck::reference
