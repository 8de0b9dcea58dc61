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

void checkTransformStrides(const Call& call, Findings& out) {
  const auto runsBackwards = [&](Name name) {
    return call.tensor(name) && call.tensor(name)->hasNegativeStride() && !call.tensor(name)->spanBytes();
  };
  if ((runsBackwards("xDesc") || runsBackwards("yDesc")) && Agreement(call, out).anyStrideIsNegative())
    out.relabel(reversedTransform).fix("copy it with cudnnTransformTensor first.");
}

bool checkAdditionShapes(const Call& call, Findings& out) {
  Agreement agreement(call, out);
  if (call.has("bDesc"))
    return agreement.dimsDiffer("aDesc", "cDesc") || agreement.cannotBroadcast("bDesc", "cDesc") ||
           agreement.rankOutside("cDesc", 2, 5);
  return agreement.cannotBroadcast("aDesc", "cDesc") || agreement.rankOutside("cDesc", 2, 5);
}

bool checkAdditionTypes(const Call& call, Findings& out) {
  return Agreement(call, out).typesDiffer("aDesc", call.has("bDesc") ? Name("bDesc") : Name("cDesc"));
}

bool checkReductionShapes(const Call& call, Findings& out) {
  if (Agreement(call, out).cannotBroadcast("cDesc", "aDesc")) return true;
  const Tensor *a = call.tensor("aDesc"), *c = call.tensor("cDesc");
  if (!a || !c || a->dims != c->dims) return false;
  out.add(shapeMismatch, "cDesc has the dimensions of aDesc, {}, so there is nothing to reduce.", listed(a->dims))
      .blame("cDesc")
      .show("cDesc")
      .fix(
          "give cDesc size 1 in each dimension to reduce; where that changes nothing, copy with cudnnTransformTensor.");
  return true;
}

bool operationTypeDisagrees(const Call& call, Name descriptor, DataType computeType, Findings& out) {
  const Tensor *a = call.tensor("aDesc"), *c = call.tensor("cDesc");
  if (!a || !c) return false;
  if (widened(a->type) != widened(c->type)) return Agreement(call, out).typesDiffer("cDesc", "aDesc");
  if (computeType == widened(a->type)) return false;
  out.add(typeMismatch, "{} computes in {}, but {} data needs {}.", call.param(descriptor), typeName(computeType),
          typeName(a->type), typeName(widened(a->type)))
      .blame(descriptor)
      .show(descriptor)
      .show("aDesc")
      .fix("make its compute type {}.", typeName(widened(a->type)));
  return true;
}

bool checkComputeType(const Call& call, Findings& out) {
  if (const auto* operation = call.get<OpTensor>("opTensorDesc"))
    return operationTypeDisagrees(call, "opTensorDesc", operation->computeType, out);
  const auto* reduction = call.get<Reduction>("reduceTensorDesc");
  return reduction && operationTypeDisagrees(call, "reduceTensorDesc", reduction->computeType, out);
}

void checkIndices(const Call& call, Findings& out) {
  const auto* reduction = call.get<Reduction>("reduceTensorDesc");
  if (!reduction || !call.has("indices") || !call["indices"].used || reduction->indicesType == 0) return;
  out.add(unsupportedType, "reduceTensorDesc asks for {}, but only 32-bit indices exist.",
          enumName("cudnnIndicesType_t", reduction->indicesType))
      .blame("reduceTensorDesc")
      .show("reduceTensorDesc")
      .fix("use CUDNN_32BIT_INDICES.");
}

bool changesShape(const TensorTransform& transform) {
  const auto any = [](const Dims& values, int64_t neutral) { return values != Dims::filled(values.size(), neutral); };
  return any(transform.padBefore, 0) || any(transform.padAfter, 0) || any(transform.fold, 1);
}

bool checkTransformShapes(const Call& call, Findings& out) {
  Agreement agreement(call, out);
  if (!call.has("transDesc")) return agreement.dimsDiffer("yDesc", "xDesc");
  if (agreement.ranksDiffer("yDesc", "xDesc")) return true;
  const auto* transform = call.get<TensorTransform>("transDesc");
  const Tensor* source = call.tensor("xDesc");
  if (!transform || !source || transform->fold != Dims::filled(transform->fold.size(), 1)) return false;
  Dims padded;
  for (size_t axis = 0; axis < source->rank(); ++axis)
    padded.append(source->dims[axis] + transform->padBefore[axis] + transform->padAfter[axis]);
  return agreement.dimsAreNot("yDesc", padded,
                              fmt::format("{} with {} before it and {} after it is {}", listed(source->dims),
                                          listed(transform->padBefore), listed(transform->padAfter), listed(padded)));
}

void checkTransformScales(const Call& call, Findings& out) {
  const auto* transform = call.get<TensorTransform>("transDesc");
  const double alpha = scalarValue(call, call.param("alpha")).value_or(1),
               beta = scalarValue(call, call.param("beta")).value_or(0);
  if (!transform || !changesShape(*transform) || (alpha == 1 && beta == 0)) return;
  out.add(invalidValue, "alpha is {:g} and beta {:g}, but a transform that pads or folds cannot blend.", alpha, beta)
      .blame(alpha != 1 ? Name("alpha") : Name("beta"))
      .show("transDesc")
      .fix("pass alpha 1 and beta 0, and scale in a call of its own.");
}

bool checkRank(const Call& call, Findings& out) { return Agreement(call, out).rankOutside("yDesc", 2, 5); }

bool adds(const Function& f) { return f.has("A") && f.has("cDesc") && !f.has("reduceTensorDesc"); }
bool reduces(const Function& f) { return f.has("reduceTensorDesc") && f.has("aDesc"); }

}  // namespace

RuleSet tensorOperationRules() {
  return {{&reversedTransform},
          {{Stage::Before, checkTransformStrides, [](const Function& f) { return f.name == "cudnnTransformTensorEx"; }},
           {Stage::Refused, firstOf<checkAdditionShapes>, adds},
           {Stage::Refused, firstOf<checkReductionShapes>, reduces},
           {Stage::Refused, firstOf<checkTransformShapes>,
            [](const Function& f) { return f.name.starts_with("cudnnTransform"); }},
           {Stage::Refused, firstOf<checkRank>,
            [](const Function& f) { return f.name == "cudnnSetTensor" || f.name == "cudnnScaleTensor"; }},
           {Stage::Refused, checkTransformScales, [](const Function& f) { return f.has("transDesc"); }},
           {Stage::Suspected, firstOf<checkAdditionTypes>, adds},
           {Stage::Suspected, firstOf<checkComputeType>, [](const Function& f) { return adds(f) || reduces(f); }},
           {Stage::Suspected, checkIndices, reduces}}};
}

}  // namespace cudnncheck
