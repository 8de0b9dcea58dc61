// Activation, softmax, pooling, LRN, dropout and the spatial transformer.
#include "checker/api/rows.h"
#include "checker/model/settings.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {
namespace {

bool isMaxPooling(const Settings& call) {
  const auto* pooling = call.get<Pooling>(arg::poolingDesc);
  return pooling && pooling->takesMaximum();
}

std::optional<Tensor> affineMatrices(const Settings& call) {
  const auto* transformer = call.get<SpatialTransformer>(arg::stDesc);
  if (!transformer || transformer->dims.size() != 4) return std::nullopt;
  return Tensor::dense(transformer->type, {transformer->dims[0], 2, 3});
}

std::optional<Tensor> samplingGrid(const Settings& call) {
  const auto* transformer = call.get<SpatialTransformer>(arg::stDesc);
  if (!transformer || transformer->dims.size() != 4) return std::nullopt;
  return Tensor::dense(transformer->type, {transformer->dims[0], transformer->dims[2], transformer->dims[3], 2});
}

}  // namespace

Rows layers() {
  const Spec xDesc = tensor("xDesc"), yDesc = tensor("yDesc"), dxDesc = tensor("dxDesc"), dyDesc = tensor("dyDesc");
  const Spec x = in("x"), y = in("y"), dy = in("dy");
  const Spec yInPlace = blended("y").inPlace({"x"});
  const Spec softmaxAlgo = choice("algo", "cudnnSoftmaxAlgorithm_t"),
             softmaxMode = choice("mode", "cudnnSoftmaxMode_t");
  const Spec pooling = object("poolingDesc", ObjectKind::Pooling);
  const Spec poolingMode = choice("mode", "cudnnPoolingMode_t"), poolingNan = nanOption("maxpoolingNanOpt");
  const Spec poolingModeResult = enumResult("mode", "cudnnPoolingMode_t");
  const Spec poolingNanResult = enumResult("maxpoolingNanOpt", "cudnnNanPropagation_t");
  const Spec pooled = tensor("inputTensorDesc").as("xDesc");
  const auto perDimension = [](RowName name) { return resultInts(name, "nbDimsRequested").upTo("nbDims"); };
  const Spec lrn = object("normDesc", ObjectKind::Lrn), lrnMode = choice("lrnMode", "cudnnLRNMode_t");
  const Spec divisiveMode = choice("mode", "cudnnDivNormMode_t"), means = in("means").of("xDesc").optional();
  const Spec temp = inOut("temp").of("xDesc"), temp2 = inOut("temp2").of("xDesc");
  const Spec dropout = object("dropoutDesc", ObjectKind::Dropout);
  const Spec probability = real("dropout", CType::Float).within(0, 1), seed = integer("seed", CType::UInt64);
  const Spec stateSize = byteCount("stateSizeInBytes"), reserveSize = byteCount("reserveSpaceSizeInBytes");
  const Spec transformer = object("stDesc", ObjectKind::SpatialTransformer), grid = in("grid").shaped(samplingGrid);
  return {
      creates("cudnnCreateActivationDescriptor", activation()),
      destroys("cudnnDestroyActivationDescriptor", activation()),
      sets("cudnnSetActivationDescriptor", updates::activation, activation(),
           {choice("mode", "cudnnActivationMode_t"), nanOption("reluNanOpt"), real("coef")}),
      gets("cudnnGetActivationDescriptor", activation(),
           {enumResult("mode", "cudnnActivationMode_t"), enumResult("reluNanOpt", "cudnnNanPropagation_t"),
            result("coef", CType::Double)}),
      amends("cudnnSetActivationDescriptorSwishBeta", updates::swishBeta, activation(), {real("swish_beta")}),
      gets("cudnnGetActivationDescriptorSwishBeta", activation(), {result("swish_beta", CType::Double)}),
      computes(Family::Activation, "cudnnActivationForward",
               {activation(), alpha(), xDesc, x, beta(), yDesc, yInPlace}),
      computes(Family::Activation, "cudnnActivationBackward",
               {activation(), alpha(), yDesc.ifNeeded(), y.ifNeeded(), dyDesc, dy, xDesc.ifNeeded(), x.ifNeeded(),
                beta(), dxDesc, blended("dx").inPlace({"y", "dy", "x"})}),

      computes(Family::Softmax, "cudnnSoftmaxForward",
               {softmaxAlgo, softmaxMode, alpha(), xDesc, x, beta(), yDesc, yInPlace}),
      computes(Family::Softmax, "cudnnSoftmaxBackward",
               {softmaxAlgo, softmaxMode, alpha(), yDesc, y, dyDesc, dy, beta(), dxDesc,
                blended("dx").inPlace({"y", "dy"})}),

      creates("cudnnCreatePoolingDescriptor", pooling),
      destroys("cudnnDestroyPoolingDescriptor", pooling),
      sets("cudnnSetPooling2dDescriptor", updates::pooling2d, pooling,
           {poolingMode, poolingNan, positive("windowHeight"), positive("windowWidth"), integer("verticalPadding"),
            integer("horizontalPadding"), positive("verticalStride"), positive("horizontalStride")}),
      sets("cudnnSetPoolingNdDescriptor", updates::poolingNd, pooling,
           {poolingMode, poolingNan, integer("nbDims").within(0, 6), hostInts("windowDimA", "nbDims").within(1),
            hostInts("paddingA", "nbDims"), hostInts("strideA", "nbDims").within(1)}),
      gets("cudnnGetPooling2dDescriptor", pooling,
           {poolingModeResult, poolingNanResult, result("windowHeight"), result("windowWidth"),
            result("verticalPadding"), result("horizontalPadding"), result("verticalStride"),
            result("horizontalStride")}),
      gets("cudnnGetPoolingNdDescriptor", pooling,
           {nonNegative("nbDimsRequested"), poolingModeResult, poolingNanResult, result("nbDims"),
            perDimension("windowDimA"), perDimension("paddingA"), perDimension("strideA")}),
      row("cudnnGetPooling2dForwardOutputDim", Purpose::Manage,
          {pooling, pooled, result("n"), result("c"), result("h"), result("w")}),
      row("cudnnGetPoolingNdForwardOutputDim", Purpose::Manage,
          {pooling, pooled, integer("nbDims").within(3, 8), resultInts("outputTensorDimA", "nbDims")}),
      computes(Family::Pooling, "cudnnPoolingForward", {pooling, alpha(), xDesc, x, beta(), yDesc, blended("y")}),
      computes(Family::Pooling, "cudnnPoolingBackward",
               {pooling, alpha(), yDesc.usedIf(isMaxPooling), y.usedIf(isMaxPooling), dyDesc, dy,
                xDesc.usedIf(isMaxPooling), x.usedIf(isMaxPooling), beta(), dxDesc, blended("dx")}),

      creates("cudnnCreateLRNDescriptor", lrn, {}, updates::createLrn),
      destroys("cudnnDestroyLRNDescriptor", object("lrnDesc", ObjectKind::Lrn)),
      sets("cudnnSetLRNDescriptor", updates::lrn, lrn,
           {integer("lrnN", CType::UInt32).within(1, 16), real("lrnAlpha"), real("lrnBeta").within(0.01),
            real("lrnK").within(1e-5)}),
      getsSome("cudnnGetLRNDescriptor", lrn,
               {result("lrnN", CType::UInt32), result("lrnAlpha", CType::Double), result("lrnBeta", CType::Double),
                result("lrnK", CType::Double)}),
      computes(Family::Lrn, "cudnnLRNCrossChannelForward", {lrn, lrnMode, alpha(), xDesc, x, beta(), yDesc, yInPlace}),
      computes(Family::Lrn, "cudnnLRNCrossChannelBackward",
               {lrn, lrnMode, alpha(), yDesc.ifNeeded(), y.ifNeeded(), dyDesc, dy, xDesc, x, beta(), dxDesc,
                blended("dx").inPlace({"y", "dy"})}),
      computes(Family::DivisiveNormalization, "cudnnDivisiveNormalizationForward",
               {lrn, divisiveMode, alpha(), xDesc, x, means, temp, temp2, beta(), yDesc,
                blended("y").inPlace({"x", "means"})}),
      computes(Family::DivisiveNormalization, "cudnnDivisiveNormalizationBackward",
               {lrn, divisiveMode, alpha(), xDesc, x, means, dy.of("xDesc"), temp, temp2, beta(),
                tensor("dXdMeansDesc").as("dxDesc"), blended("dx"), out("dMeans").of("dxDesc").optional()}),

      creates("cudnnCreateDropoutDescriptor", dropout),
      destroys("cudnnDestroyDropoutDescriptor", dropout),
      queries("cudnnDropoutGetStatesSize", {sizeResult()}),
      row("cudnnDropoutGetReserveSpaceSize", Purpose::Query, {tensor("xdesc").as("xDesc"), sizeResult()}),
      sets("cudnnSetDropoutDescriptor", updates::dropout, dropout,
           {handle().ifNeeded(), probability, space("states", "stateSizeInBytes", Access::Write).optional(), stateSize,
            seed}),
      sets("cudnnRestoreDropoutDescriptor", updates::dropout, dropout,
           {handle().ifNeeded(), probability, space("states", "stateSizeInBytes", Access::Read).ifNeeded(), stateSize,
            seed}),
      getsSome("cudnnGetDropoutDescriptor", dropout,
               {handle().ifNeeded(), result("dropout", CType::Float), result("states", CType::Pointer),
                result("seed", CType::UInt64)}),
      computes(Family::Dropout, "cudnnDropoutForward",
               {dropout, tensor("xdesc").as("xDesc"), x, tensor("ydesc").as("yDesc"), out("y").inPlace({"x"}),
                space("reserveSpace", "reserveSpaceSizeInBytes", Access::Write).aligned(to<4>), reserveSize}),
      computes(Family::Dropout, "cudnnDropoutBackward",
               {dropout, tensor("dydesc").as("yDesc"), dy.of("yDesc"), tensor("dxdesc").as("xDesc"),
                out("dx").of("xDesc").inPlace({"dy"}),
                space("reserveSpace", "reserveSpaceSizeInBytes", Access::Read).aligned(to<4>), reserveSize}),

      creates("cudnnCreateSpatialTransformerDescriptor", transformer),
      destroys("cudnnDestroySpatialTransformerDescriptor", transformer),
      sets("cudnnSetSpatialTransformerNdDescriptor", updates::spatialTransformer, transformer,
           {choice("samplerType", "cudnnSamplerType_t"), floatType(), integer("nbDims").within(4, 4),
            hostInts("dimA", "nbDims").within(1)}),
      computes("cudnnSpatialTfGridGeneratorForward",
               {transformer, in("theta").shaped(affineMatrices), out("grid").shaped(samplingGrid)}),
      computes("cudnnSpatialTfGridGeneratorBackward",
               {transformer, in("dgrid").shaped(samplingGrid), out("dtheta").shaped(affineMatrices)}),
      computes(Family::Sampler, "cudnnSpatialTfSamplerForward",
               {transformer, alpha(), xDesc, x, grid, beta(), yDesc, blended("y")}),
      computes(Family::Sampler, "cudnnSpatialTfSamplerBackward",
               {transformer, alpha(), xDesc, x, beta(), dxDesc, blended("dx"), alpha("alphaDgrid"), dyDesc, dy, grid,
                beta("betaDgrid"), blended("dgrid", "betaDgrid").shaped(samplingGrid).inPlace({"grid"})}),
  };
}

}  // namespace cudnncheck::rows
