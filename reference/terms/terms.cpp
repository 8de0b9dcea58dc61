#include "reference/terms/terms.h"

#include <bit>

namespace cudnncheck::reference {

Term Terms::add(Node node) {
  constexpr size_t mostNodes = 20000;
  const auto bitsOf = [](double number) { return std::bit_cast<uint64_t>(number); };
  std::vector<uint64_t> key{static_cast<uint64_t>(node.op),
                            static_cast<uint64_t>(node.precision),
                            static_cast<uint64_t>(node.slot),
                            static_cast<uint64_t>(node.fold),
                            bitsOf(node.number),
                            node.inputs.size()};
  key.insert(key.end(), node.inputs.begin(), node.inputs.end());
  key.insert(key.end(), node.variables.begin(), node.variables.end());
  for (const double weight : node.weights) key.push_back(bitsOf(weight));
  if (const Accumulation& sum = node.accumulation; node.op == Op::Recall)
    for (const double part : {sum.ofMagnitudes, sum.ofResult, sum.ofNorm, sum.least, sum.limit})
      key.push_back(bitsOf(part));
  const auto [known, isNew] = known_.try_emplace(std::move(key), static_cast<int>(nodes_.size()));
  if (!isNew) return {this, known->second};
  if (nodes_.size() == mostNodes) throw Unsupported("the formula is too long");
  if (node.op == Op::Coordinate || node.op == Op::Position) node.free = uint64_t{1} << node.slot;
  for (const int input : node.inputs) node.free |= (*this)[input].free;
  for (const int variable : node.variables) node.free &= ~(uint64_t{1} << variable);
  nodes_.push_back(std::move(node));
  return {this, known->second};
}

Indices Terms::coordinates(const Dims& dims) {
  if (dims.size() > mostAxes) throw Unsupported("a tensor has more than six dimensions");
  Indices index;
  for (const int64_t length : dims)
    index.push_back(length == 1 ? constant(0) : add({.op = Op::Coordinate, .slot = static_cast<int>(index.size())}));
  return index;
}

Term Terms::load(int buffer, Term offset, Precision stored) {
  return add({.op = Op::Load, .precision = stored, .slot = buffer, .inputs = {offset.node}});
}

Term Terms::weighted(const Indices& indices, const std::vector<double>& weights, double more) {
  std::map<int, double> parts;
  for (size_t place = 0; place < indices.size(); ++place) {
    const Node& node = (*this)[indices[place].node];
    if (node.op != Op::Constant && node.op != Op::MultiplyAdd) {
      parts[indices[place].node] += weights[place];
      continue;
    }
    more += weights[place] * node.number;
    for (size_t inner = 0; inner < node.inputs.size(); ++inner)
      parts[node.inputs[inner]] += weights[place] * node.weights[inner];
  }
  std::erase_if(parts, [](const auto& part) { return part.second == 0; });
  if (parts.empty()) return constant(more + 0.0);
  if (parts.size() == 1 && parts.begin()->second == 1 && more == 0) return {this, parts.begin()->first};
  Node sum{.op = Op::MultiplyAdd, .number = more};
  for (const auto& [node, weight] : parts) sum.inputs.push_back(node), sum.weights.push_back(weight);
  return add(std::move(sum));
}

Term Terms::apply(Op op, const Indices& inputs, Precision rounding, double number) {
  Node node{.op = op, .precision = rounding, .number = number};
  for (const Term input : inputs) node.inputs.push_back(input.node);
  return add(std::move(node));
}

/// The first that is free, so that two loops over one axis share what they have in common.
int Terms::variableOutside(uint64_t taken, Count extent) {
  int variable = mostAxes;
  for (const Count known : extents_) {
    if (known == extent && (taken >> variable & 1) == 0) return variable;
    ++variable;
  }
  if (variable == 64) throw Unsupported("the formula is too long");
  extents_.push_back(extent);
  return variable;
}

Term Terms::reduce(Fold fold, const Dims& extents, const Indices& context, const Accumulation& accumulation,
                   const std::function<Guarded(const Indices&)>& body) {
  uint64_t taken = 0;
  for (const Term index : context) taken |= (*this)[index.node].free;
  Node node{.op = Op::Recall, .fold = fold, .accumulation = accumulation};
  Indices variables;
  for (const int64_t extent : extents) {
    if (extent != 1) taken |= uint64_t{1} << node.variables.emplace_back(variableOutside(taken, extent));
    variables.push_back(extent == 1 ? constant(0) : add({.op = Op::Position, .slot = node.variables.back()}));
  }
  const Guarded inner = body(variables);
  node.inputs = {inner.term.node, inner.guard.terms ? inner.guard.node : constant(1).node};
  return add(std::move(node));
}

Term apply(Op op, Term a) { return a.terms->apply(op, {a}, a.terms->precision); }
Term apply(Op op, Term a, Term b) { return a.terms->apply(op, {a, b}, a.terms->precision); }
Term operator+(Term a, Term b) { return apply(Op::Add, a, b); }
Term operator-(Term a, Term b) { return apply(Op::Subtract, a, b); }
Term operator*(Term a, Term b) { return apply(Op::Multiply, a, b); }
Term operator/(Term a, Term b) { return apply(Op::Divide, a, b); }
Term select(Term condition, Term a, Term b) { return a.terms->apply(Op::Select, {condition, a, b}, Precision::Exact); }
Term negated(Term a) { return a.terms->apply(Op::Multiply, {a, a.terms->constant(-1)}, Precision::Exact); }

Term roundTo(Precision precision, Term a) {
  const Node& node = (*a.terms)[a.node];
  const bool isStoredSo = (node.op == Op::Load || node.op == Op::Round) && node.precision >= precision;
  return precision == Precision::Exact || isStoredSo ? a : a.terms->apply(Op::Round, {a}, precision);
}

Term quotient(Term a, Count divisor) {
  return divisor == 1 ? a : a.terms->apply(Op::Quotient, {a}, Precision::Exact, static_cast<double>(divisor));
}

Term remainder(Term a, Count divisor) {
  return divisor == 1 ? a.terms->constant(0)
                      : a.terms->apply(Op::Remainder, {a}, Precision::Exact, static_cast<double>(divisor));
}

Term within(Term a, Count length) {
  return a.terms->apply(Op::Within, {a}, Precision::Exact, static_cast<double>(length));
}
Term both(Term a, Term b) { return a.terms ? a.terms->apply(Op::Multiply, {a, b}, Precision::Exact) : b; }

Term Field::spreadOver(const Dims& wider, const Indices& index) const {
  if (dims.size() != wider.size()) throw Unsupported("the tensors of an operation differ in rank");
  Indices own;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (wider[axis] % dims[axis] != 0) throw Unsupported("an operand cannot be broadcast to its result");
    own.push_back(dims[axis] == 1 ? index[axis].terms->constant(0) : quotient(index[axis], wider[axis] / dims[axis]));
  }
  return at(own);
}

}  // namespace cudnncheck::reference
