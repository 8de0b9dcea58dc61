#include "checker/model/updates.h"

namespace cudnncheck {

void fillObject(std::span<const int64_t> values, Object& object) {
  object.contents = {};
  if (values.size() < 2 || values[1] < 1 || values[1] > static_cast<int64_t>(Dims::capacity)) return;
  const auto type = static_cast<DataType>(values[0]);
  const auto rank = static_cast<size_t>(values[1]);
  values = values.subspan(2);
  const auto list = [&](size_t which) { return Dims(values.subspan(which * rank, rank)); };
  if (object.kind == ObjectKind::Tensor && values.size() == 2 * rank)
    object.contents = Tensor{type, Format::Strided, list(0), list(1)};
  if (object.kind == ObjectKind::Filter && values.size() == rank + 1)
    object.contents = Tensor::packed(type, static_cast<Format>(values[rank]), list(0));
  if (object.kind == ObjectKind::Convolution && values.size() == 3 * rank + 3) {
    const auto settings = values.last(3);
    object.contents = Convolution{list(0), list(1), list(2), settings[0], type, settings[1], settings[2]};
  }
}

namespace updates {
namespace {

Dims pair(const Call& call, Name first, Name second) { return {call.integer(first), call.integer(second)}; }

/// They stay reachable for leak checkers' sake, and with no lock that a fork could catch held.
Occupancy& occupancyForNewHandle() {
  struct Kept {
    Occupancy occupancy;
    Kept* next = nullptr;
  };
  static constinit std::atomic<Kept*> latest{nullptr};
  auto* added = new Kept;
  added->next = latest.exchange(added);
  return added->occupancy;
}

void setConvolution(const Call& call, Object& object, const Dims& padding, const Dims& strides, const Dims& dilation) {
  auto& convolution = object.edit<Convolution>();  // groups and math type survive
  convolution.padding = padding;
  convolution.strides = strides;
  convolution.dilation = dilation;
  convolution.mode = call.integer("mode");
  convolution.computeType = call.choice<DataType>("computeType");
}

void setPooling(const Call& call, Object& object, const Dims& window, const Dims& padding, const Dims& strides) {
  object.contents =
      Pooling{call.choice<PoolingMode>("mode"), call.integer("maxpoolingNanOpt"), window, padding, strides};
}

}  // namespace

void createHandle(const Call& call, Object& object) {
  object.contents = Handle{call.device, 0, call.function->api == Api::Cudnn ? &occupancyForNewHandle() : nullptr};
}

void stream(const Call& call, Object& object) { object.edit<Handle>().stream = call["streamId"].bits; }

void pointerMode(const Call& call, Object& object) {
  object.edit<Handle>().scalarsOnDevice = call.integer("mode") != 0;
}

void tensor4d(const Call& call, Object& object) {
  const Dims dims{call.integer("n"), call.integer("c"), call.integer("h"), call.integer("w")};
  const auto type = call.choice<DataType>("dataType");
  if (call.has("format")) {
    object.contents = Tensor::packed(type, call.choice<Format>("format"), dims);
    return;
  }
  const Dims strides{call.integer("nStride"), call.integer("cStride"), call.integer("hStride"),
                     call.integer("wStride")};
  object.contents = Tensor{type, Format::Strided, dims, strides};
}

void tensorNd(const Call& call, Object& object) {
  const auto type = call.choice<DataType>("dataType");
  if (call.has("strideA"))
    object.contents = Tensor{type, Format::Strided, call.dims("dimA"), call.dims("strideA")};
  else
    object.contents = Tensor::packed(type, call.choice<Format>("format"), call.dims("dimA"));
}

void convolution2d(const Call& call, Object& object) {
  setConvolution(call, object, pair(call, "pad_h", "pad_w"), pair(call, "u", "v"),
                 pair(call, "dilation_h", "dilation_w"));
}

void convolutionNd(const Call& call, Object& object) {
  setConvolution(call, object, call.dims("padA"), call.dims("filterStrideA"), call.dims("dilationA"));
}

void convolutionSetting(const Call& call, Object& object) {
  auto& convolution = object.edit<Convolution>();
  if (call.has("groupCount")) convolution.groups = call.integer("groupCount");
  if (call.has("mathType")) convolution.mathType = call.integer("mathType");
  if (call.has("reorderType")) convolution.reorderType = call.integer("reorderType");
}

void pooling2d(const Call& call, Object& object) {
  setPooling(call, object, pair(call, "windowHeight", "windowWidth"),
             pair(call, "verticalPadding", "horizontalPadding"), pair(call, "verticalStride", "horizontalStride"));
}

void poolingNd(const Call& call, Object& object) {
  setPooling(call, object, call.dims("windowDimA"), call.dims("paddingA"), call.dims("strideA"));
}

void activation(const Call& call, Object& object) {
  auto& activation = object.edit<Activation>();
  activation.mode = call.choice<ActivationMode>("mode");
  activation.nanOption = call.integer("reluNanOpt");
  activation.coefficient = call.real("coef");
}

void swishBeta(const Call& call, Object& object) { object.edit<Activation>().swishBeta = call.real("swish_beta"); }

void createLrn(const Call& /*call*/, Object& object) { object.contents = Lrn{}; }

void lrn(const Call& call, Object& object) {
  object.contents = Lrn{call.integer("lrnN"), call.real("lrnAlpha"), call.real("lrnBeta"), call.real("lrnK")};
}

void opTensor(const Call& call, Object& object) {
  object.contents = OpTensor{call.choice<TensorOp>("opTensorOp"), call.choice<DataType>("opTensorCompType"),
                             call.integer("opTensorNanOpt")};
}

void reduction(const Call& call, Object& object) {
  object.contents = Reduction{call.choice<ReduceOp>("reduceTensorOp"), call.choice<DataType>("reduceTensorCompType"),
                              call.integer("reduceTensorNanOpt"), call.integer("reduceTensorIndices") != 0,
                              call.integer("reduceTensorIndicesType")};
}

void tensorTransform(const Call& call, Object& object) {
  object.contents = TensorTransform{
      call.choice<Format>("destFormat"), call.dims("padBeforeA"), call.dims("padAfterA"), call.dims("foldA"),
      call.integer("direction"),         call.integer("nbDims")};
}

void spatialTransformer(const Call& call, Object& object) {
  object.contents = SpatialTransformer{call.choice<DataType>("dataType"), call.dims("dimA")};
}

void dropout(const Call& call, Object& object) {
  auto& dropout = object.edit<Dropout>();
  dropout.probability = call.real("dropout");
  if (call["states"].bits == 0) return;  // only the probability changes
  dropout.states = call["states"].bits;
  dropout.stateBytes = call["stateSizeInBytes"].size();
  dropout.seed = call["seed"].bits;
  dropout.allocation = call["states"].memory.allocation;
}

void rnn(const Call& call, Object& object) {
  auto& rnn = object.edit<Rnn>();
  rnn.algo = call.integer("algo");
  rnn.cell = call.choice<RnnCell>("cellMode");
  rnn.bias = call.choice<RnnBias>("biasMode");
  rnn.biasIsDefault = false;
  rnn.bidirectional = call.integer("dirMode") != 0;
  rnn.skipsInput = call.integer("inputMode") != 0;
  rnn.type = call.choice<DataType>("dataType");
  rnn.mathPrecision = call.choice<DataType>("mathPrec");
  rnn.mathType = call.integer("mathType");
  rnn.inputSize = call.integer("inputSize");
  rnn.hiddenSize = call.integer("hiddenSize");
  rnn.projectionSize = call.integer("projSize");
  rnn.layers = call.integer("numLayers");
  rnn.dropout = call["dropoutDesc"].bits;
  rnn.paddedIo = (call.integer("auxFlags") & 1) != 0;
}

void rnnV6(const Call& call, Object& object) {
  object.contents = Rnn{.algo = call.integer("algo"),
                        .cell = call.choice<RnnCell>("cellMode"),
                        .bidirectional = call.integer("direction") != 0,
                        .skipsInput = call.integer("inputMode") != 0,
                        .type = call.choice<DataType>("mathPrec"),
                        .mathPrecision = call.choice<DataType>("mathPrec"),
                        .hiddenSize = call.integer("hiddenSize"),
                        .projectionSize = call.integer("hiddenSize"),
                        .layers = call.integer("numLayers"),
                        .dropout = call["dropoutDesc"].bits,
                        .biasIsDefault = true};
}

void rnnSetting(const Call& call, Object& object) {
  auto& rnn = object.edit<Rnn>();
  if (call.has("mType")) rnn.mathType = call.integer("mType");
  if (call.has("paddingMode")) rnn.paddedIo = call.integer("paddingMode") != 0;
  if (call.has("recProjSize"))
    rnn.projectionSize = call.integer("recProjSize") != 0 ? call.integer("recProjSize") : rnn.hiddenSize;
  if (!call.has("biasMode")) return;
  rnn.bias = call.choice<RnnBias>("biasMode");
  rnn.biasIsDefault = false;
}

void rnnClip(const Call& call, Object& object) {
  auto& rnn = object.edit<Rnn>();
  rnn.clips = call.integer("clipMode") != 0;
  rnn.clipLow = call.real("lclip");
  rnn.clipHigh = call.real("rclip");
}

void rnnData(const Call& call, Object& object) {
  object.contents =
      RnnData{call.choice<DataType>("dataType"), call.choice<RnnLayout>("layout"), call.integer("maxSeqLength"),
              call.integer("batchSize"),         call.integer("vectorSize"),       call["seqLengthArray"].values};
}

void seqData(const Call& call, Object& object) {
  object.contents =
      SeqData{call.choice<DataType>("dataType"), call.dims("dimA"), call.dims("axes"), call["seqLengthArray"].values};
}

void attention(const Call& call, Object& object) {
  object.contents = Attention{
      .mode = call.integer("attnMode"),
      .heads = call.integer("nHeads"),
      .softmaxScale = call.real("smScaler"),
      .type = call.choice<DataType>("dataType"),
      .computeType = call.choice<DataType>("computePrec"),
      .mathType = call.integer("mathType"),
      .attentionDropout = call["attnDropoutDesc"].bits,
      .postDropout = call["postDropoutDesc"].bits,
      .sizes = {call.integer("qSize"), call.integer("kSize"), call.integer("vSize")},
      .projections = {call.integer("qProjSize"), call.integer("kProjSize"), call.integer("vProjSize"),
                      call.integer("oProjSize")},
      .maxQuerySteps = call.integer("qoMaxSeqLength"),
      .maxKeySteps = call.integer("kvMaxSeqLength"),
      .maxBatch = call.integer("maxBatchSize"),
      .maxBeam = call.integer("maxBeamSize"),
  };
}

void ctcLoss(const Call& call, Object& object) {
  CtcLoss loss{call.choice<DataType>("compType")};
  if (call.has("normMode")) loss.normalization = call.integer("normMode");
  if (call.has("gradMode")) loss.skipsInfeasible = call.integer("gradMode") != 0;
  if (call.has("maxLabelLength")) loss.maxLabelLength = call.integer("maxLabelLength");
  object.contents = loss;
}

void createFused(const Call& call, Object& object) { object.contents = FusedOperation{call.integer("ops")}; }

}  // namespace updates
}  // namespace cudnncheck
