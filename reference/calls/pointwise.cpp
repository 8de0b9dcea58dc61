// The modes of the graph API's pointwise operation.
#include <cfloat>
#include <numbers>

#include "checker/model/graph/graph.h"
#include "reference/calls/formulas.h"

namespace cudnncheck::reference {
namespace {

constexpr double cubicShare = 0.044715;
const double geluSlope = std::sqrt(2 / std::numbers::pi);

Term isPositive(Term x) { return apply(Op::Greater, x, x.terms->constant(0)); }
Term negation(Term truth) { return apply(Op::Equal, truth, truth.terms->constant(0)); }
Term tanhOfGelu(Term x) { return tanh(geluSlope * (x + cubicShare * x * x * x)); }

/// Kernels may use the form with tanh for it, which differs by this much.
Term normalShareBelow(Term x) {
  return apply(Op::Widen, 0.5 * apply(Op::Erf, std::sqrt(0.5) * x) + 0.5, x.terms->constant(2e-4));
}

Term relu(const Backend& settings, Term x, const Term* gradient) {
  Terms& terms = *x.terms;
  const double lower = realSetting(settings, Attribute::ReluLowerClip, 0),
               slope = realSetting(settings, Attribute::ReluSlope, 0);
  const double upper = realSetting(settings, Attribute::ReluUpperClip, DBL_MAX);
  if (lower != 0 && slope != 0) throw Unsupported("its activation is not covered");
  const Term isAbove = apply(Op::Greater, x, terms.constant(lower));
  if (!gradient)
    return select(isAbove, upper < FLT_MAX ? minimum(x, terms.constant(upper)) : x,
                  slope == 0 ? terms.constant(lower) : slope * x);
  // cuDNN does not say which way it goes at a corner.
  const Term isAtCorner =
      apply(Op::Maximum, apply(Op::Equal, x, terms.constant(lower)), apply(Op::Equal, x, terms.constant(upper)));
  const Term inside = select(apply(Op::Greater, x, terms.constant(upper)), terms.constant(0), *gradient);
  return apply(Op::Widen, select(isAbove, inside, slope * *gradient), isAtCorner * *gradient);
}

/// Those that have a setting of their own.
std::optional<Term> tunedActivation(std::string_view mode, const Backend& settings, Term x, Term dy) {
  const double elu = realSetting(settings, Attribute::EluAlpha, 1),
               swish = realSetting(settings, Attribute::SwishBeta, 1);
  const double softplus = realSetting(settings, Attribute::SoftplusBeta, 1);
  if (mode == "RELU_FWD" || mode == "RELU_BWD") return relu(settings, x, mode == "RELU_BWD" ? &dy : nullptr);
  if (mode == "ELU_FWD") return activation({.mode = ActivationMode::Elu, .coefficient = elu}, x);
  if (mode == "ELU_BWD") return dy * select(isPositive(x), x.terms->constant(1), elu * apply(Op::Exp, x));
  if (mode == "SWISH_FWD") return activation({.mode = ActivationMode::Swish, .swishBeta = swish}, x);
  if (mode == "SWISH_BWD") return dy * sigmoid(swish * x) * (swish * x * (1.0 - sigmoid(swish * x)) + 1);
  if (mode == "SOFTPLUS_FWD") return 1 / softplus * apply(Op::Log, apply(Op::Exp, softplus * x) + 1);
  if (mode == "SOFTPLUS_BWD") return dy * sigmoid(softplus * x);
  return std::nullopt;
}

}  // namespace

Term geluByTanh(Term x) { return 0.5 * x * (tanhOfGelu(x) + 1); }

double realSetting(const Backend& settings, Attribute attribute, double otherwise) {
  const Setting* setting = settings.find(attribute);
  if (!setting || setting->values.empty()) return otherwise;
  const bool isReal = setting->type == AttributeType::Float || setting->type == AttributeType::Double;
  return isReal ? std::bit_cast<double>(setting->values.front()) : static_cast<double>(setting->values.front());
}

Term pointwise(const Backend& settings, bool isLoaded, const Indices& inputs) {
  using Formula = Term (*)(Term, Term);  // the second is dy in a backward mode
  static constexpr std::pair<std::string_view, Formula> formulas[] = {
      {"ADD", operator+}, {"SUB", operator-}, {"MUL", operator*}, {"DIV", operator/}, {"MIN", minimum},
      {"MAX", [](Term a, Term b) { return apply(Op::Maximum, a, b); }},
      {"POW", [](Term a, Term b) { return apply(Op::Power, a, b); }},
      {"ADD_SQUARE", [](Term a, Term b) { return a + b * b; }},
      {"IDENTITY", [](Term a, Term /*b*/) { return a; }},
      {"NEG", [](Term a, Term /*b*/) { return negated(a); }},
      {"ABS", [](Term a, Term /*b*/) { return apply(Op::Abs, a); }},
      {"FLOOR", [](Term a, Term /*b*/) { return apply(Op::Floor, a); }},
      {"CEIL", [](Term a, Term /*b*/) { return negated(apply(Op::Floor, negated(a))); }},
      {"EXP", [](Term a, Term /*b*/) { return apply(Op::Exp, a); }},
      {"LOG", [](Term a, Term /*b*/) { return apply(Op::Log, a); }},
      {"ERF", [](Term a, Term /*b*/) { return apply(Op::Erf, a); }},
      {"SQRT", [](Term a, Term /*b*/) { return apply(Op::Sqrt, a); }},
      {"RSQRT", [](Term a, Term /*b*/) { return 1.0 / apply(Op::Sqrt, a); }},
      {"RECIPROCAL", [](Term a, Term /*b*/) { return 1.0 / a; }},
      {"TANH_FWD", [](Term x, Term /*b*/) { return tanh(x); }},
      {"TANH_BWD", [](Term x, Term dy) { return dy * (1.0 - tanh(x) * tanh(x)); }},
      {"SIGMOID_FWD", [](Term x, Term /*b*/) { return sigmoid(x); }},
      {"SIGMOID_BWD", [](Term x, Term dy) { return dy * sigmoid(x) * (1.0 - sigmoid(x)); }},
      {"GELU_FWD", [](Term x, Term /*b*/) { return x * normalShareBelow(x); }},
      {"GELU_BWD", [](Term x, Term dy) { return dy * (normalShareBelow(x) + geluSlope / 2 * x * apply(Op::Exp, -0.5 * x * x)); }},
      {"GELU_APPROX_TANH_FWD", [](Term x, Term /*b*/) { return geluByTanh(x); }},
      {"GELU_APPROX_TANH_BWD", [](Term x, Term dy) {
         const Term t = tanhOfGelu(x);
         return 0.5 * dy * (t + 1 + geluSlope * x * (1.0 - t * t) * (3 * cubicShare * x * x + 1));
       }},
      {"CMP_EQ", [](Term a, Term b) { return apply(Op::Equal, a, b); }},
      {"CMP_NEQ", [](Term a, Term b) { return negation(apply(Op::Equal, a, b)); }},
      {"CMP_GT", [](Term a, Term b) { return apply(Op::Greater, a, b); }},
      {"CMP_GE", [](Term a, Term b) { return negation(apply(Op::Greater, b, a)); }},
      {"CMP_LT", [](Term a, Term b) { return apply(Op::Greater, b, a); }},
      {"CMP_LE", [](Term a, Term b) { return negation(apply(Op::Greater, a, b)); }},
      {"LOGICAL_NOT", [](Term a, Term /*b*/) { return negation(a); }},
      {"LOGICAL_AND", [](Term a, Term b) { return negation(apply(Op::Maximum, negation(a), negation(b))); }},
      {"LOGICAL_OR", [](Term a, Term b) { return negation(minimum(negation(a), negation(b))); }},
  };
  const std::string mode = shortEnumName("cudnnPointwiseMode_t", settings.number(Attribute::PointwiseMode, 0));
  if (mode == "BINARY_SELECT" && inputs.size() == 3) return select(inputs[2], inputs[0], inputs[1]);
  const auto scaled = [&](Attribute attribute, Term input) {
    const double scale = realSetting(settings, attribute, 1);
    return scale == 1 ? input : scale * input;
  };
  const Term first = scaled(Attribute::PointwiseAlpha1, inputs.front()),
             second = scaled(Attribute::PointwiseAlpha2, inputs.back());
  for (const auto& [name, formula] : formulas)
    if (name == mode) return formula(first, second);
  // The settings of an activation are not read from a serialised plan.
  const auto result = isLoaded ? std::nullopt : tunedActivation(mode, settings, first, second);
  return result ? *result : throw Unsupported("its operation " + mode + " is not covered");
}

}  // namespace cudnncheck::reference
