#include <fmt/format.h>

#include "checker/api/table.h"
#include "checker/model/describe.h"
#include "checker/model/graph/describe_graph.h"

namespace cudnncheck {
namespace {

template <class Value>
std::string named(std::string_view type, Value value) {
  return shortEnumName(type, static_cast<int64_t>(value));
}

std::string math(int64_t mathType) { return named("cudnnMathType_t", mathType); }
std::string_view nanOption(int64_t option) { return option != 0 ? ", propagates NaN" : ""; }

std::string_view layoutName(const Tensor& tensor) {
  if (tensor.format == Format::NchwVectC) return "NCHW_VECT_C";
  const bool spatial3d = tensor.rank() == 5;
  if (tensor.rank() != 4 && !spatial3d) return tensor.format == Format::Nhwc ? "channels-last" : "";
  if (tensor.format != Format::Nhwc && tensor.isPacked(Format::Nchw)) return spatial3d ? "NCDHW" : "NCHW";
  if (tensor.isPacked(Format::Nhwc)) return spatial3d ? "NDHWC" : "NHWC";
  return "";
}

std::string contents(std::monostate /*unknown*/) { return "contents unknown"; }
std::string contents(const Tensor& tensor) { return describe(tensor); }

std::string contents(const Handle& handle) {
  return fmt::format("device {}, {}{}", handle.device,
                     handle.stream == 0 ? "default stream" : fmt::format("stream {:#x}", handle.stream),
                     handle.scalarsOnDevice ? ", scalars on the device" : "");
}

std::string contents(const Convolution& c) {
  return fmt::format("padding {}, stride {}, dilation {}, {}, {}, {} compute, {}{}", listed(c.padding),
                     listed(c.strides), listed(c.dilation), counted(c.groups, "group"),
                     named("cudnnConvolutionMode_t", c.mode), typeName(c.computeType), math(c.mathType),
                     c.reorderType != 0 ? ", NO_REORDER" : "");
}

std::string contents(const Pooling& p) {
  return fmt::format("{}, window {}, padding {}, stride {}{}", named("cudnnPoolingMode_t", p.mode), listed(p.window),
                     listed(p.padding), listed(p.strides), nanOption(p.nanOption));
}

std::string contents(const Activation& a) {
  std::string text = named("cudnnActivationMode_t", a.mode);
  if (a.mode == ActivationMode::ClippedRelu || a.mode == ActivationMode::Elu)
    text += fmt::format(", coefficient {}", a.coefficient);
  if (a.mode == ActivationMode::Swish) text += fmt::format(", beta {}", a.swishBeta);
  return text.append(nanOption(a.nanOption));
}

std::string contents(const Lrn& l) {
  return fmt::format("window {}, alpha {}, beta {}, k {}", l.window, l.alpha, l.beta, l.k);
}

std::string contents(const OpTensor& o) {
  return fmt::format("{}, {} compute{}", named("cudnnOpTensorOp_t", o.op), typeName(o.computeType),
                     nanOption(o.nanOption));
}

std::string contents(const Reduction& r) {
  return fmt::format("{}, {} compute, {}{}", named("cudnnReduceTensorOp_t", r.op), typeName(r.computeType),
                     r.wantsIndices ? named("cudnnIndicesType_t", r.indicesType) : "no indices",
                     nanOption(r.nanOption));
}

std::string contents(const TensorTransform& t) {
  return fmt::format("to {}, pad before {}, pad after {}, {} {}", named("cudnnTensorFormat_t", t.format),
                     listed(t.padBefore), listed(t.padAfter), t.direction == 0 ? "fold" : "unfold", listed(t.fold));
}

std::string contents(const SpatialTransformer& s) {
  return fmt::format("bilinear, {} {}", typeName(s.type), listed(s.dims));
}

std::string contents(const Dropout& d) {
  const auto probability = static_cast<float>(d.probability);
  if (d.states == 0) return fmt::format("probability {}, no states", probability);
  return fmt::format("probability {}, {} of states, seed {}", probability, counted(d.stateBytes, "byte"), d.seed);
}

std::string contents(const Rnn& r) {
  std::string text =
      fmt::format("{}, {} math, {}, algorithm {}, padded I/O {}", describeNetwork(r), typeName(r.mathPrecision),
                  math(r.mathType), named("cudnnRNNAlgo_t", r.algo), r.paddedIo ? "enabled" : "disabled");
  if (r.clips) text += fmt::format(", clipped to [{}, {}]", r.clipLow, r.clipHigh);
  return text;
}

std::string contents(const RnnData& d) {
  return fmt::format("{} {}, {}, batch {}, vector {}, lengths {}", typeName(d.type),
                     named("cudnnRNNDataLayout_t", d.layout), counted(d.steps, "step"), d.batch, d.vectorSize,
                     listed(d.lengths));
}

std::string contents(const SeqData& d) {
  std::string text = typeName(d.type);
  for (const int64_t axis : d.axes)
    text += fmt::format(", {} {}", named("cudnnSeqDataAxis_t", axis), d.dims[static_cast<size_t>(axis)]);
  return fmt::format("{}, lengths {}", text, listed(d.lengths));
}

std::string contents(const Attention& a) {
  return fmt::format(
      "{}, Q/K/V sizes {}, Q/K/V/O projections {}, scale {}, {} data, {} compute, {}, mode {:#x}, "
      "at most {} Q steps, {} K steps, batch {}, beam {}",
      counted(a.heads, "head"), listed(a.sizes), listed(a.projections), a.softmaxScale, typeName(a.type),
      typeName(a.computeType), math(a.mathType), a.mode, a.maxQuerySteps, a.maxKeySteps, a.maxBatch, a.maxBeam);
}

std::string contents(const CtcLoss& c) {
  std::string text =
      fmt::format("{} compute, normalization {}, {} infeasible gradients", typeName(c.computeType),
                  named("cudnnLossNormalizationMode_t", c.normalization), c.skipsInfeasible ? "skips" : "zeroes");
  if (c.maxLabelLength >= 0) text += fmt::format(", labels up to {}", c.maxLabelLength);
  return text;
}

std::string contents(const Backend& descriptor) { return describe(descriptor); }
std::string contents(const FusedOperation& f) { return named("cudnnFusedOps_t", f.ops); }

}  // namespace

std::string_view kindName(ObjectKind kind) {
  switch (kind) {
    case ObjectKind::Handle: return "cuDNN handle";
    case ObjectKind::BlasHandle: return "cuBLAS handle";
    case ObjectKind::Tensor: return "tensor descriptor";
    case ObjectKind::Filter: return "filter descriptor";
    case ObjectKind::Convolution: return "convolution descriptor";
    case ObjectKind::Pooling: return "pooling descriptor";
    case ObjectKind::Activation: return "activation descriptor";
    case ObjectKind::Lrn: return "LRN descriptor";
    case ObjectKind::OpTensor: return "tensor-operation descriptor";
    case ObjectKind::ReduceTensor: return "reduction descriptor";
    case ObjectKind::TensorTransform: return "tensor-transform descriptor";
    case ObjectKind::SpatialTransformer: return "spatial-transformer descriptor";
    case ObjectKind::Dropout: return "dropout descriptor";
    case ObjectKind::Rnn: return "RNN descriptor";
    case ObjectKind::RnnData: return "RNN data descriptor";
    case ObjectKind::SeqData: return "sequence data descriptor";
    case ObjectKind::Attention: return "attention descriptor";
    case ObjectKind::CtcLoss: return "CTC loss descriptor";
    case ObjectKind::FusedConstPack: return "fused-ops constant pack";
    case ObjectKind::FusedVariantPack: return "fused-ops variant pack";
    case ObjectKind::FusedPlan: return "fused-ops plan";
    case ObjectKind::Backend: return "backend descriptor";
  }
  return "object";
}

std::string_view functionFor(ObjectKind kind, ObjectUse use) {
  for (const Function& function : apiTable())
    for (const Param& param : function.params)
      if (param.role == Role::Object && param.object == kind && param.use == use) return function.name;
  return "its setter";
}

const Function& creatorOf(ObjectKind kind) {
  return *std::find_if(apiTable().begin(), apiTable().end(), [&](const Function& function) {
    const Param* made = function.changed.empty() ? nullptr : &function.changed.front();
    return made && made->role == Role::NewObject && made->object == kind;
  });
}

std::string describe(const Tensor& tensor) {
  const std::string_view layout = layoutName(tensor);
  std::string text =
      fmt::format("{} {}{}{}", typeName(tensor.type), layout, layout.empty() ? "" : " ", listed(tensor.dims));
  if (layout.empty() && !tensor.isPacked(Format::Nchw)) text += fmt::format(" with strides {}", listed(tensor.strides));
  return text;
}

std::string describeNetwork(const Rnn& r) {
  const bool whole = r.inputSize != 0;
  std::string text =
      fmt::format("{}{}, {}{}, hidden {}", r.bidirectional ? "bidirectional " : "", named("cudnnRNNMode_t", r.cell),
                  counted(r.layers, "layer"), whole ? fmt::format(", input {}", r.inputSize) : "", r.hiddenSize);
  if (r.projectionSize != r.hiddenSize) text += fmt::format(", projection {}", r.projectionSize);
  if (r.skipsInput) text += ", SKIP_INPUT";
  text += ", " + named("cudnnRNNBiasMode_t", r.bias);
  return whole ? fmt::format("{}, {} data", text, typeName(r.type)) : text;
}

std::string describe(const Value& value) {
  switch (value.state) {
    case ObjectState::Blank: return "not set";
    case ObjectState::Spoiled: return "unknown since a failed setter";
    case ObjectState::Destroyed: return "destroyed";
    default: return std::visit([](const auto& held) { return contents(held); }, value.contents);
  }
}

std::string describe(const Object& object, const SiteNamer& nameSite) {
  const std::string text = describe(object);
  if (object.state() == ObjectState::Destroyed || object.state() == ObjectState::Spoiled)
    return fmt::format("{} at {}", text, nameSite(object.changedAt));
  if (object.changedAt == 0) return fmt::format("{}, created at {}", text, nameSite(object.createdAt));
  return fmt::format("{}, {} at {}", text, object.kind() == ObjectKind::Backend ? "built" : "set",
                     nameSite(object.changedAt));
}

}  // namespace cudnncheck
