// Formulas for one element of a result. Equal formulas are one node, and so are computed once.
#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <vector>

#include "checker/model/dims.h"
#include "reference/device/program.h"

namespace cudnncheck::reference {

/// Its text completes "not recomputed, because".
struct Unsupported : std::runtime_error {
  using runtime_error::runtime_error;
};

class Terms;

struct Term {
  Terms* terms = nullptr;
  int node = -1;
};

using Indices = std::vector<Term>;

/// Op::MultiplyAdd stands for a whole weighted sum of indices here, Op::Position for a variable, and Op::Recall for a
/// reduction of its first input where the second holds.
struct Node {
  Op op;
  Precision precision = Precision::Exact;
  int slot = 0;
  double number = 0;
  std::vector<int> inputs;
  std::vector<double> weights;
  std::vector<int> variables;  // that it reduces over
  Fold fold = Fold::Sum;
  Accumulation accumulation;
  uint64_t free = 0;  // a bit for each coordinate and variable that it depends on
};

struct Guarded {
  Term term, guard;  // a term counts where its guard is not 0, or if it has none
};

class Terms {
 public:
  /// In which the arithmetic operators round.
  Precision precision = Precision::Float;

  Term constant(double number) { return add({.op = Op::Constant, .number = number}); }
  /// Op::Scalar or Op::Largest.
  Term given(Op op, int slot) { return add({.op = op, .slot = slot}); }
  Indices coordinates(const Dims& dims);
  Term load(int buffer, Term offset, Precision stored);
  Term weighted(const Indices& indices, const std::vector<double>& weights, double more = 0);
  Term apply(Op op, const Indices& inputs, Precision rounding, double number = 0);

  /// Over new variables of those extents. `context` has all indices that `body` uses from outside.
  Term reduce(Fold fold, const Dims& extents, const Indices& context, const Accumulation& accumulation,
              const std::function<Guarded(const Indices&)>& body);

  const Node& operator[](int node) const { return nodes_[static_cast<size_t>(node)]; }
  [[nodiscard]] Count extentOf(int variable) const { return extents_[static_cast<size_t>(variable - mostAxes)]; }

 private:
  Term add(Node node);
  int variableOutside(uint64_t taken, Count extent);

  std::vector<Node> nodes_;
  std::map<std::vector<uint64_t>, int> known_;
  std::vector<Count> extents_;  // the variables are numbered after the axes
};

// Rounded as `Terms::precision` says.
Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
inline Term operator+(Term a, double b) { return a + a.terms->constant(b); }
inline Term operator-(double a, Term b) { return b.terms->constant(a) - b; }
inline Term operator*(double a, Term b) { return b.terms->constant(a) * b; }
inline Term operator/(double a, Term b) { return b.terms->constant(a) / b; }
Term apply(Op op, Term a);
Term apply(Op op, Term a, Term b);
Term select(Term condition, Term a, Term b);
Term roundTo(Precision precision, Term a);
Term negated(Term a);
inline Term minimum(Term a, Term b) { return negated(apply(Op::Maximum, negated(a), negated(b))); }

// Exact, for indices and conditions.
Term quotient(Term a, Count divisor);
Term remainder(Term a, Count divisor);
Term within(Term a, Count length);
/// The first may be absent.
Term both(Term a, Term b);

/// A tensor, be it in memory or computed.
struct Field {
  Dims dims;
  std::function<Term(const Indices&)> at;
  int buffer = -1;  // if it lies in one

  /// Where it has one place for several, as in broadcasting or for grouped heads.
  [[nodiscard]] Term spreadOver(const Dims& wider, const Indices& index) const;
};

}  // namespace cudnncheck::reference
