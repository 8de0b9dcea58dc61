#include "checker/model/overlap.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace cudnncheck {
namespace {

constexpr int64_t searchBudget = 20000;
constexpr int64_t largestSpan = int64_t{1} << 56;  // keeps every sum below from overflowing

/// step * k, for k in 0..most.
struct Term {
  int64_t step;
  int64_t most;
  size_t axis = 0;
  int64_t chosen = 0;
  int64_t restReach = 0;  // the largest sum of the later terms
  int64_t divisor = 0;    // divides every sum of this and the later terms
};

/// Looks for a choice of the terms that adds up to a target, largest steps first.
class Equation {
 public:
  explicit Equation(std::vector<Term> terms) : terms_(std::move(terms)) {
    std::sort(terms_.begin(), terms_.end(), [](const Term& a, const Term& b) { return a.step > b.step; });
    int64_t reach = 0;
    int64_t divisor = 0;
    for (auto term = terms_.rbegin(); term != terms_.rend(); ++term) {
      term->restReach = reach;
      term->divisor = divisor = std::gcd(divisor, term->step);
      reach += term->step * term->most;
    }
  }

  bool solve(int64_t target, size_t from = 0) {
    if (from == terms_.size()) return target == 0;
    Term& term = terms_[from];
    if (target < 0 || target % term.divisor != 0) return false;
    const int64_t fewest = std::max<int64_t>(0, (target - term.restReach + term.step - 1) / term.step);
    for (term.chosen = std::min(term.most, target / term.step); term.chosen >= fewest && budget_-- > 0; --term.chosen)
      if (solve(target - term.chosen * term.step, from + 1)) return true;
    return false;
  }

  [[nodiscard]] const std::vector<Term>& terms() const { return terms_; }

 private:
  std::vector<Term> terms_;
  int64_t budget_ = searchBudget;
};

/// Equal steps merge, which spares the search for slices of one buffer.
void addTerm(std::vector<Term>& terms, int64_t step, int64_t most) {
  if (step == 0 || most == 0) return;
  for (Term& term : terms)
    if (term.step == step) {
      term.most += most;
      return;
    }
  terms.push_back({step, most});
}

void addByteTerms(std::vector<Term>& terms, const Tensor& tensor) {
  const int64_t element = elementBytes(tensor.type);
  const Dims dims = tensor.storedDims();
  addTerm(terms, 1, element - 1);
  for (size_t axis = 0; axis < dims.size(); ++axis)
    if (dims[axis] > 1) addTerm(terms, tensor.strides[axis] * element, dims[axis] - 1);
}

std::optional<int64_t> usableSpan(const Tensor& tensor) {
  const auto span = tensor.spanBytes();
  return span && *span > 0 && *span < largestSpan ? span : std::nullopt;
}

/// The usual case: each stride clears everything that the smaller ones reach.
bool stridesNest(const Dims& dims, const Dims& strides) {
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    int64_t reach = 0;
    for (size_t inner = 0; inner < dims.size(); ++inner)
      if (inner != axis && strides[inner] <= strides[axis]) reach += (dims[inner] - 1) * strides[inner];
    if (reach >= strides[axis]) return false;
  }
  return true;
}

/// A collision whose indices first differ in `leading`. Each later difference, -(n-1)..n-1, is shifted to start at 0.
std::optional<Collision> collisionFrom(const Dims& dims, const Dims& strides, size_t leading) {
  Dims difference = Dims::filled(dims.size(), 0);
  difference.set(leading, 1);
  if (strides[leading] != 0) {
    std::vector<Term> terms{{strides[leading], dims[leading] - 2, leading}};
    int64_t target = -strides[leading];
    for (size_t axis = leading + 1; axis < dims.size(); ++axis) {
      if (dims[axis] == 1 || strides[axis] == 0) continue;
      terms.push_back({strides[axis], 2 * (dims[axis] - 1), axis});
      difference.set(axis, 1 - dims[axis]);
      target += strides[axis] * (dims[axis] - 1);
    }
    Equation equation(std::move(terms));
    if (!equation.solve(target)) return std::nullopt;
    for (const Term& term : equation.terms()) difference.set(term.axis, difference[term.axis] + term.chosen);
  }
  Collision collision;
  for (const int64_t apart : difference) {
    collision.first.append(std::max<int64_t>(-apart, 0));
    collision.second.append(std::max<int64_t>(apart, 0));
  }
  return collision;
}

}  // namespace

bool sharesBytes(uint64_t firstAddress, const Tensor& first, uint64_t secondAddress, const Tensor& second) {
  const auto firstSpan = usableSpan(first);
  const auto secondSpan = usableSpan(second);
  if (!firstSpan || !secondSpan) return false;
  const auto apart = static_cast<int64_t>(secondAddress - firstAddress);
  if (apart >= *firstSpan || apart <= -*secondSpan) return false;
  if (apart == 0) return true;
  // Counting the second tensor's offsets down from its last byte makes every term positive.
  std::vector<Term> terms;
  addByteTerms(terms, first);
  addByteTerms(terms, second);
  return Equation(std::move(terms)).solve(apart + *secondSpan - 1);
}

std::optional<Collision> findSelfOverlap(const Tensor& tensor) {
  const Dims dims = tensor.storedDims();
  if (!usableSpan(tensor) || stridesNest(dims, tensor.strides)) return std::nullopt;
  for (size_t leading = 0; leading < dims.size(); ++leading)
    if (dims[leading] > 1)
      if (auto collision = collisionFrom(dims, tensor.strides, leading)) return collision;
  return std::nullopt;
}

}  // namespace cudnncheck
