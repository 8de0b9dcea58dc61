// Adding, combining, reducing and transforming whole tensors.
#include "checker/model/scalar.h"
#include "checker/rules/agreement.h"

namespace cudnncheck {
namespace {

constexpr Rule reversedTransform{"transform-negative-stride",
                                 Severity::Error,
                                 "cudnnTransformTensorEx is given a negative stride",
                                 "cudnnTransformTensor takes negative strides. The Ex form returns SUCCESS for them "
                                 "too, and then its kernel faults.",
                                 "cuDNN developer guide: Tensor Descriptor; tests/gpu/test_differential.py",
                                 Reaction::MayAccept};

void checkTransformStrides(const Settings& call, Findings& out) {
  const auto runsBackwards = [&](Name name) {
    return call.tensor(name) && call.tensor(name)->hasNegativeStride() && !call.tensor(name)->spanBytes();
  };
  if ((runsBackwards(arg::xDesc) || runsBackwards(arg::yDesc)) && Agreement(call, out).anyStrideIsNegative())
    out.relabel(reversedTransform).fix("copy it with cudnnTransformTensor first.");
}

bool checkAdditionShapes(const Settings& call, Findings& out) {
  Agreement agreement(call, out);
  if (call.has(arg::bDesc))
    return agreement.dimsDiffer(arg::aDesc, arg::cDesc) || agreement.cannotBroadcast(arg::bDesc, arg::cDesc) ||
           agreement.rankOutside(arg::cDesc, 2, 5);
  return agreement.cannotBroadcast(arg::aDesc, arg::cDesc) || agreement.rankOutside(arg::cDesc, 2, 5);
}

bool checkAdditionTypes(const Settings& call, Findings& out) {
  return Agreement(call, out).typesDiffer(arg::aDesc, call.has(arg::bDesc) ? arg::bDesc : arg::cDesc);
}

bool checkReductionShapes(const Settings& call, Findings& out) {
  if (Agreement(call, out).cannotBroadcast(arg::cDesc, arg::aDesc)) return true;
  const Tensor *a = call.tensor(arg::aDesc), *c = call.tensor(arg::cDesc);
  if (!a || !c || a->dims != c->dims) return false;
  out.add(shapeMismatch, "cDesc has the dimensions of aDesc, {}, so there is nothing to reduce.", listed(a->dims))
      .blame(arg::cDesc)
      .show(arg::cDesc)
      .fix(
          "give cDesc size 1 in each dimension to reduce; where that changes nothing, copy with cudnnTransformTensor.");
  return true;
}

bool operationTypeDisagrees(const Settings& call, Name descriptor, DataType computeType, Findings& out) {
  const Tensor *a = call.tensor(arg::aDesc), *c = call.tensor(arg::cDesc);
  if (!a || !c) return false;
  if (widened(a->type) != widened(c->type)) return Agreement(call, out).typesDiffer(arg::cDesc, arg::aDesc);
  if (computeType == widened(a->type)) return false;
  out.add(typeMismatch, "{} computes in {}, but {} data needs {}.", call.param(descriptor), typeName(computeType),
          typeName(a->type), typeName(widened(a->type)))
      .blame(descriptor)
      .show(descriptor)
      .show(arg::aDesc)
      .fix("make its compute type {}.", typeName(widened(a->type)));
  return true;
}

bool checkComputeType(const Settings& call, Findings& out) {
  if (const auto* operation = call.get<OpTensor>(arg::opTensorDesc))
    return operationTypeDisagrees(call, arg::opTensorDesc, operation->computeType, out);
  const auto* reduction = call.get<Reduction>(arg::reduceTensorDesc);
  return reduction && operationTypeDisagrees(call, arg::reduceTensorDesc, reduction->computeType, out);
}

void checkReductionIndices(const Settings& call, Findings& out) {
  const auto* reduction = call.get<Reduction>(arg::reduceTensorDesc);
  if (!reduction || !call.has(arg::indices) || !call[arg::indices].used || reduction->indicesType == 0) return;
  out.add(unsupportedType, "reduceTensorDesc asks for {}, but only 32-bit indices exist.",
          enumName("cudnnIndicesType_t", reduction->indicesType))
      .blame(arg::reduceTensorDesc)
      .show(arg::reduceTensorDesc)
      .fix("use CUDNN_32BIT_INDICES.");
}

bool changesShape(const TensorTransform& transform) {
  const auto any = [](const Dims& values, int64_t neutral) { return values != Dims::filled(values.size(), neutral); };
  return any(transform.padBefore, 0) || any(transform.padAfter, 0) || any(transform.fold, 1);
}

bool checkTransformShapes(const Settings& call, Findings& out) {
  Agreement agreement(call, out);
  if (!call.has(arg::transDesc)) return agreement.dimsDiffer(arg::yDesc, arg::xDesc);
  if (agreement.ranksDiffer(arg::yDesc, arg::xDesc)) return true;
  const auto* transform = call.get<TensorTransform>(arg::transDesc);
  const Tensor* source = call.tensor(arg::xDesc);
  if (!transform || !source || transform->fold != Dims::filled(transform->fold.size(), 1)) return false;
  Dims padded;
  for (size_t axis = 0; axis < source->rank(); ++axis)
    padded.append(source->dims[axis] + transform->padBefore[axis] + transform->padAfter[axis]);
  return agreement.dimsAreNot(arg::yDesc, padded,
                              fmt::format("{} with {} before it and {} after it is {}", listed(source->dims),
                                          listed(transform->padBefore), listed(transform->padAfter), listed(padded)));
}

void checkTransformScales(const Call& call, Findings& out) {
  const auto* transform = call.get<TensorTransform>(arg::transDesc);
  const double alpha = scalarValue(call, call.param(arg::alpha)).value_or(1),
               beta = scalarValue(call, call.param(arg::beta)).value_or(0);
  if (!transform || !changesShape(*transform) || (alpha == 1 && beta == 0)) return;
  out.add(invalidValue, "alpha is {:g} and beta {:g}, but a transform that pads or folds cannot blend.", alpha, beta)
      .blame(alpha != 1 ? arg::alpha : arg::beta)
      .show(arg::transDesc)
      .fix("pass alpha 1 and beta 0, and scale in a call of its own.");
}

bool checkRank(const Settings& call, Findings& out) { return Agreement(call, out).rankOutside(arg::yDesc, 2, 5); }

bool transformsTensorByDescriptor(const Function& f) {
  return f.family == Family::Transform && f.has(arg::transDesc) && f.param(arg::xDesc).object == ObjectKind::Tensor;
}
bool adds(const Function& f) { return f.has(arg::A) && f.has(arg::cDesc) && !f.has(arg::reduceTensorDesc); }
bool reduces(const Function& f) { return f.has(arg::reduceTensorDesc) && f.has(arg::aDesc); }

}  // namespace

RuleSet tensorOperationRules() {
  return {{&reversedTransform},
          {{Stage::Before, checkTransformStrides, transformsTensorByDescriptor},
           {Stage::Refused, firstOf<checkAdditionShapes>, adds},
           {Stage::Refused, firstOf<checkReductionShapes>, reduces},
           {Stage::Refused, firstOf<checkTransformShapes>, isOf<Family::Transform>},
           {Stage::Refused, firstOf<checkRank>, isOf<Family::Fill>},
           {Stage::Refused, checkTransformScales, [](const Function& f) { return f.has(arg::transDesc); }},
           {Stage::Suspected, firstOf<checkAdditionTypes>, adds},
           {Stage::Suspected, firstOf<checkComputeType>, [](const Function& f) { return adds(f) || reduces(f); }},
           {Stage::Suspected, checkReductionIndices, reduces}}};
}

}  // namespace cudnncheck
