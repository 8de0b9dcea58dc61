// The CTC loss. Its costs are recomputed, and its gradients are held within their bounds.
#include "reference/calls/formulas.h"
#include "reference/device/estimate.h"

namespace cudnncheck::reference {
namespace {

BufferRole integersOf(const Formulas& out, Name name) {
  const Param& param = out.call.param(name);
  if (param.role != Role::HostArray) return out.roleOf(name);
  const Values values = out.call[param].values;
  const std::string text(param.name.text());
  return {.place = param.index,
          .name = text,
          .label = text,
          .layout = Tensor::dense(DataType::Int32, {std::ssize(values)}),
          .isOwn = true,
          .contents = {values.begin(), values.end()}};
}

}  // namespace

bool addCtcFormulas(Formulas& out) {
  constexpr int64_t bySoftmax = 1;
  const Call& call = out.call;
  const auto* settings = call.get<CtcLoss>(arg::ctcLossDesc);
  if (!settings || !call.has(arg::probs)) return false;
  const Tensor shape = out.roleOf(arg::probs).layout;
  if (shape.rank() != 3) throw Unsupported("its probabilities do not have three dimensions");
  const int64_t steps = shape.dims[0], batch = shape.dims[1];
  const Alignment loss{steps,
                       batch,
                       shape.dims[2],
                       {shape.strides[0], shape.strides[1], shape.strides[2]},
                       Alignment::FirstSum + steps + 2 * (2 * steps + 1),
                       settings->normalization == bySoftmax};
  out.reference.alignment = loss;
  out.reference.isPadded = true;

  const Field scores = out.input(arg::probs);
  if (const Param& labels = call.param(arg::labels); labels.role == Role::HostArray)
    out.input(integersOf(out, arg::labels));
  else
    out.inputOfUnknownLength({labels.index, "labels", "labels", Tensor::dense(DataType::Int32, {1})});
  out.input(integersOf(out, arg::labelLengths));
  const Field lengths = out.input(integersOf(out, arg::inputLengths));
  const Field derived = out.input({.place = call.param(arg::ctcLossDesc).index,
                                   .layout = Tensor::dense(DataType::Double, {batch, loss.rowLength}),
                                   .isOwn = true});
  const auto column = [&](Term sequence, Alignment::Column which) {
    return derived.at({sequence, out.terms.constant(which)});
  };

  out.expectAtLeast(integersOf(out, arg::inputLengths),
                    {{batch}, [&](const Indices& at) { return column(at[0], Alignment::NeededSteps); }}, {});
  // Each step adds logarithms of the size of the cost, with fast forms of exp and log.
  const double share = 16 * limitsOf(Precision::Float).unit * static_cast<double>(steps);
  const auto errorOf = [&](Term sequence) { return share * (apply(Op::Abs, column(sequence, Alignment::Cost)) + 8); };
  out.expect(arg::costs, {{batch}, [&](const Indices& at) {
                            return apply(Op::Widen, column(at[0], Alignment::Cost), errorOf(at[0]));
                          }});
  if (!loss.takesSoftmax) return true;
  // A gradient is a probability, less the share of the paths that go through it.
  out.expect(arg::gradients,
             {shape.dims, [&](const Indices& at) {
                const Term sum = derived.at({at[1], out.terms.weighted({at[0]}, {1}, Alignment::FirstSum)});
                const Term middle = apply(Op::Exp, scores.at(at) - sum) + -0.5;
                return apply(Op::Only, apply(Op::Widen, middle, errorOf(at[1]) + 0.5),
                             apply(Op::Greater, lengths.at({at[1]}), at[0]));
              }});
  return true;
}

}  // namespace cudnncheck::reference
