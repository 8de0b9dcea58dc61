#include "checker/model/recipe.h"

#include "checker/api/table.h"
#include "checker/model/extent.h"

namespace cudnncheck {
namespace {

using Recipe = std::vector<OwnedCall>;

/// An argument of a setter.
struct Given {
  Given(double real) : bits(std::bit_cast<uint64_t>(real)) {}
  Given(const std::vector<int64_t>& array) : values(array) {}
  Given(const Dims& array) : values(array) {}
  template <class Integer>
  Given(Integer integer) requires std::is_integral_v<Integer> || std::is_enum_v<Integer>
      : bits(static_cast<uint64_t>(integer)) {}

  uint64_t bits = 0;
  Values values;
};

OwnedCall setter(std::string_view name, std::initializer_list<Given> settings) {
  OwnedCall call(*findFunction(name));
  for (size_t place = 1; const Given& given : settings)
    call.arguments[place++] = {.bits = given.bits, .values = call.copy(given.values)};
  return call;
}

template <class Unknown>
Recipe steps(const Unknown& /*contents*/) {
  return {};
}

Recipe steps(const Tensor& t) {
  if (t.format == Format::Strided) return {setter("cudnnSetTensorNdDescriptor", {t.type, t.rank(), t.dims, t.strides})};
  return {setter("cudnnSetTensorNdDescriptorEx", {t.format, t.type, t.rank(), t.dims})};
}

Recipe steps(const Convolution& c) {
  return {setter("cudnnSetConvolutionNdDescriptor",
                 {c.padding.size(), c.padding, c.strides, c.dilation, c.mode, c.computeType}),
          setter("cudnnSetConvolutionGroupCount", {c.groups}), setter("cudnnSetConvolutionMathType", {c.mathType}),
          setter("cudnnSetConvolutionReorderType", {c.reorderType})};
}

Recipe steps(const Pooling& p) {
  return {
      setter("cudnnSetPoolingNdDescriptor", {p.mode, p.nanOption, p.window.size(), p.window, p.padding, p.strides})};
}

Recipe steps(const Activation& a) {
  Recipe recipe{setter("cudnnSetActivationDescriptor", {a.mode, a.nanOption, a.coefficient})};
  if (a.mode == ActivationMode::Swish) recipe.push_back(setter("cudnnSetActivationDescriptorSwishBeta", {a.swishBeta}));
  return recipe;
}

Recipe steps(const Lrn& l) { return {setter("cudnnSetLRNDescriptor", {l.window, l.alpha, l.beta, l.k})}; }
Recipe steps(const OpTensor& o) { return {setter("cudnnSetOpTensorDescriptor", {o.op, o.computeType, o.nanOption})}; }

Recipe steps(const Reduction& r) {
  return {setter("cudnnSetReduceTensorDescriptor", {r.op, r.computeType, r.nanOption, r.wantsIndices, r.indicesType})};
}

Recipe steps(const TensorTransform& t) {
  return {
      setter("cudnnSetTensorTransformDescriptor", {t.rank, t.format, t.padBefore, t.padAfter, t.fold, t.direction})};
}

Recipe steps(const SpatialTransformer& s) {
  return {setter("cudnnSetSpatialTransformerNdDescriptor", {0, s.type, s.dims.size(), s.dims})};
}

Recipe steps(const Dropout& d) {
  return {setter("cudnnRestoreDropoutDescriptor", {0, d.probability, d.states != 0, d.stateBytes, d.seed})};
}

Recipe steps(const Rnn& r) {
  return {setter("cudnnSetRNNDescriptor_v8",
                 {r.algo, r.cell, r.bias, r.bidirectional, r.skipsInput, r.type, r.mathPrecision, r.mathType,
                  r.inputSize, r.hiddenSize, r.projectionSize, r.layers, 0, r.paddedIo}),
          setter("cudnnRNNSetClip_v8", {r.clips, 0, r.clipLow, r.clipHigh})};
}

Recipe steps(const RnnData& d) {
  return {setter("cudnnSetRNNDataDescriptor", {d.type, d.layout, d.steps, d.batch, d.vectorSize, d.lengths, 0})};
}

Recipe steps(const SeqData& d) {
  return {setter("cudnnSetSeqDataDescriptor", {d.type, d.dims.size(), d.dims, d.axes, d.lengths.size(), d.lengths, 0})};
}

Recipe steps(const Attention& a) {
  return {setter("cudnnSetAttnDescriptor",
                 {a.mode, a.heads, a.softmaxScale, a.type, a.computeType, a.mathType, 0, 0, a.sizes[0], a.sizes[1],
                  a.sizes[2], a.projections[0], a.projections[1], a.projections[2], a.projections[3], a.maxQuerySteps,
                  a.maxKeySteps, a.maxBatch, a.maxBeam})};
}

Recipe steps(const CtcLoss& c) {
  if (c.maxLabelLength < 0)
    return {setter("cudnnSetCTCLossDescriptorEx", {c.computeType, c.normalization, c.skipsInfeasible})};
  return {
      setter("cudnnSetCTCLossDescriptor_v8", {c.computeType, c.normalization, c.skipsInfeasible, c.maxLabelLength})};
}

void editTensor(const Edit& edit, Tensor& tensor) {
  if (edit.setting == "dataType") {
    tensor.type = static_cast<DataType>(edit.value);
  } else if (edit.setting == "format") {
    tensor = Tensor::packed(tensor.type, static_cast<Format>(edit.value), tensor.dims);
  } else {
    tensor.dims.set(static_cast<size_t>(edit.setting.back() - '0'), edit.value);
    tensor = Tensor::packed(tensor.type, tensor.nearestFormat(), tensor.dims);
  }
}

void editThroughSetters(const Edit& edit, Value& value) {
  for (OwnedCall& step : recipeFor(value)) {
    if (const Param* param = step.function->find(Name::of(edit.setting)))
      step[*param].bits = static_cast<uint64_t>(edit.value);
    step.function->update(step, value);
  }
}

}  // namespace

Recipe recipeFor(const Value& value) {
  if (value.state != ObjectState::Set) return {};
  if (const auto* w = value.get<Tensor>(); w && value.kind == ObjectKind::Filter)
    return {setter("cudnnSetFilterNdDescriptor", {w->type, w->format, w->rank(), w->dims})};
  return std::visit([](const auto& contents) { return steps(contents); }, value.contents);
}

bool canBeRunAgain(const Call& call) {
  const Function& function = *call.function;
  if (function.api != Api::Cudnn || call.version < cudnn9 || !call.get<Handle>(arg::handle)) return false;
  if (function.purpose != Purpose::Compute && function.purpose != Purpose::Query) return false;
  return std::all_of(call.params().begin(), call.params().end(), [&](const Param& param) {
    const Argument& argument = call[param];
    if (argument.bits == 0 || param.isHandle() || !argument.used) return true;
    if (param.role == Role::Object)
      return param.use == ObjectUse::Read && argument.object && !recipeFor(*argument.object->value).empty();
    if (param.role == Role::HostArray) return argument.bytes == std::ssize(argument.values) * sizeOf(param.element);
    return param.role != Role::Opaque;
  });
}

void applyEdit(const Edit& edit, OwnedCall& call) {
  Argument& argument = call[*call.function->find(Name::of(edit.argument))];
  if (edit.setting == "value" || edit.setting == "buffer") {
    argument.bits = static_cast<uint64_t>(edit.value);
    return;
  }
  if (edit.setting == "alignment") {
    argument.bits += -argument.bits % static_cast<uint64_t>(edit.value);
    return;
  }
  Value changed = *argument.object->value;
  if (auto* tensor = std::get_if<Tensor>(&changed.contents))
    editTensor(edit, *tensor);
  else
    editThroughSetters(edit, changed);
  argument.object = call.hold(objectWith(std::move(changed), *argument.object));
}

}  // namespace cudnncheck
