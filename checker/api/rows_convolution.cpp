// Convolution, and the fused operations built on it.
#include "checker/api/rows.h"
#include "checker/model/convolution.h"
#include "checker/model/settings.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {
namespace {

std::optional<Tensor> columnsOfIm2Col(const Settings& call) {
  const Tensor* x = call.tensor(arg::xDesc);
  const Tensor* w = call.tensor(arg::wDesc);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  if (!x || !w || !convolution || x->rank() != 4) return std::nullopt;
  const auto y = convolutionOutput(*x, *w, *convolution);
  if (!y) return std::nullopt;
  return Tensor::dense(x->type, {(*y)[0], (*y)[2], (*y)[3], w->dims[1], w->dims[2], w->dims[3]});
}

bool reordersBias(const Settings& call) { return call.integer(arg::reorderBias) > 0; }

std::optional<Tensor> floatPerFilter(const Settings& call) {
  const Tensor* w = call.tensor(arg::filterDesc);
  return w ? std::optional(Tensor::dense(DataType::Float, {w->dims[0]})) : std::nullopt;
}

int64_t toBiasKernelLoad(const Settings& call, const Param& param) {
  const Tensor* dy = call.tensor(arg::dyDesc);
  if (!dy || dy->rank() != 4 || dy->isPacked(Format::Nchw) == dy->isPacked(Format::Nhwc)) return 1;
  const bool vectorised =
      dy->isPacked(Format::Nhwc) ? dy->dims[1] % 8 == 0 : !param.writes() && dy->dims[2] * dy->dims[3] % 4 == 0;
  return vectorised ? toFourElements(call, param) : 1;
}

int64_t toWorkspaceElement(const Settings& call, const Param&) {
  const Tensor* x = call.tensor(arg::xDesc);
  if (!x || !call.has(arg::algo)) return 1;
  return workspaceElementBytes(enumName(call.param(arg::algo).enumType, call.integer(arg::algo)), x->type);
}

Spec algorithmResults(std::string_view algorithmType) {
  return result("perfResults", CType::AlgorithmResult)
      .of("requestedAlgoCount")
      .upTo("returnedAlgoCount")
      .ofEnum(algorithmType);
}

Rows fusedOperations() {
  const Spec constPack = object("constPack", ObjectKind::FusedConstPack);
  const Spec variantPack = object("varPack", ObjectKind::FusedVariantPack);
  const Spec plan = object("plan", ObjectKind::FusedPlan);
  const Spec ops = choice("ops", "cudnnFusedOps_t");
  const Spec constLabel = choice("paramLabel", "cudnnFusedOpsConstParamLabel_t");
  const Spec variantLabel = choice("paramLabel", "cudnnFusedOpsVariantParamLabel_t");
  // What `param` and `ptr` point to depends on the label.
  return {
      creates("cudnnCreateFusedOpsConstParamPack", constPack, {ops}, updates::createFused),
      destroys("cudnnDestroyFusedOpsConstParamPack", constPack),
      amends("cudnnSetFusedOpsConstParamPackAttribute", nullptr, constPack, {constLabel, opaque("param")}),
      getsSome("cudnnGetFusedOpsConstParamPackAttribute", constPack,
               {constLabel, opaque("param").used(ObjectUse::Fill), result("isNULL")}),
      creates("cudnnCreateFusedOpsVariantParamPack", variantPack, {ops}, updates::createFused),
      destroys("cudnnDestroyFusedOpsVariantParamPack", variantPack),
      amends("cudnnSetFusedOpsVariantParamPackAttribute", nullptr, variantPack, {variantLabel, opaque("ptr")}),
      gets("cudnnGetFusedOpsVariantParamPackAttribute", variantPack, {variantLabel, opaque("ptr")}),
      creates("cudnnCreateFusedOpsPlan", plan, {ops}, updates::createFused),
      destroys("cudnnDestroyFusedOpsPlan", plan),
      queries("cudnnMakeFusedOpsPlan", {plan, constPack, sizeResult("workspaceSizeInBytes")}),
      computes("cudnnFusedOpsExecute", {plan, variantPack}),
  };
}

Rows descriptorCalls(const Spec& conv) {
  const Spec mode = choice("mode", "cudnnConvolutionMode_t");
  const Spec modeResult = enumResult("mode", "cudnnConvolutionMode_t");
  const Spec typeResult = enumResult("computeType", "cudnnDataType_t");
  const Spec input = tensor("inputTensorDesc").as("xDesc"), filters = filter("filterDesc").as("wDesc");
  const auto perDimension = [](RowName name) { return resultInts(name, "arrayLengthRequested").upTo("arrayLength"); };
  return {
      creates("cudnnCreateConvolutionDescriptor", conv),
      destroys("cudnnDestroyConvolutionDescriptor", conv),
      sets("cudnnSetConvolution2dDescriptor", updates::convolution2d, conv,
           {nonNegative("pad_h"), nonNegative("pad_w"), positive("u"), positive("v"), positive("dilation_h"),
            positive("dilation_w"), mode, floatType("computeType", {DataType::Int32})}),
      sets("cudnnSetConvolutionNdDescriptor", updates::convolutionNd, conv,
           {integer("arrayLength").within(0, 6), hostInts("padA", "arrayLength").within(0),
            hostInts("filterStrideA", "arrayLength").within(1), hostInts("dilationA", "arrayLength").within(1), mode,
            floatType("computeType", {DataType::Int32})}),
      amends("cudnnSetConvolutionMathType", updates::convolutionSetting, conv, {choice("mathType", "cudnnMathType_t")}),
      amends("cudnnSetConvolutionGroupCount", updates::convolutionSetting, conv, {positive("groupCount")}),
      amends("cudnnSetConvolutionReorderType", updates::convolutionSetting, conv,
             {choice("reorderType", "cudnnReorderType_t")}),
      gets("cudnnGetConvolutionMathType", conv, {enumResult("mathType", "cudnnMathType_t")}),
      gets("cudnnGetConvolutionGroupCount", conv, {result("groupCount")}),
      gets("cudnnGetConvolutionReorderType", conv, {enumResult("reorderType", "cudnnReorderType_t")}),
      gets("cudnnGetConvolution2dDescriptor", conv,
           {result("pad_h"), result("pad_w"), result("u"), result("v"), result("dilation_h"), result("dilation_w"),
            modeResult, typeResult}),
      gets("cudnnGetConvolutionNdDescriptor", conv,
           {nonNegative("arrayLengthRequested"), result("arrayLength"), perDimension("padA"), perDimension("strideA"),
            perDimension("dilationA"), modeResult, typeResult}),
      row("cudnnGetConvolution2dForwardOutputDim", Purpose::Manage,
          {conv, input, filters, result("n"), result("c"), result("h"), result("w")}),
      row("cudnnGetConvolutionNdForwardOutputDim", Purpose::Manage,
          {conv, input, filters, integer("nbDims").within(3, 8), resultInts("tensorOuputDimA", "nbDims")}),
  };
}

}  // namespace

// In every direction the aliases xDesc, wDesc and yDesc name the forward pass's input, filter and output.
Rows convolution() {
  constexpr std::string_view forwardAlgo = "cudnnConvolutionFwdAlgo_t";
  constexpr std::string_view dataAlgo = "cudnnConvolutionBwdDataAlgo_t";
  constexpr std::string_view filterAlgo = "cudnnConvolutionBwdFilterAlgo_t";
  const Spec conv = object("convDesc", ObjectKind::Convolution);
  const Spec xDesc = tensor("xDesc"), wDesc = filter("wDesc"), yDesc = tensor("yDesc");
  const Spec dxDesc = tensor("dxDesc").as("xDesc"), dwDesc = filter("dwDesc").as("wDesc");
  const Spec dyDesc = tensor("dyDesc").as("yDesc"), diffDesc = tensor("diffDesc").as("yDesc");
  const Spec srcDesc = tensor("srcDesc").as("xDesc"), filterDesc = filter("filterDesc").as("wDesc");
  const Spec inputGradDesc = tensor("gradDesc").as("xDesc"), filterGradDesc = filter("gradDesc").as("wDesc");
  const Spec x = in("x"), w = in("w"), dy = in("dy");
  const Spec work = space("workSpace", "workSpaceSizeInBytes").ifNeeded().aligned(toWorkspaceElement);
  const Spec workSize = byteCount("workSpaceSizeInBytes");
  const Spec requested = positive("requestedAlgoCount"), returned = result("returnedAlgoCount");
  const auto filled = [](RowName name, ObjectKind kind) { return object(name, kind).used(ObjectUse::Fill); };
  const auto transform = [&](RowName name) { return filled(name, ObjectKind::TensorTransform); };

  Rows all = {
      queries("cudnnGetConvolutionForwardAlgorithmMaxCount", {result("count")}),
      queries("cudnnGetConvolutionForwardAlgorithm_v7", {srcDesc, filterDesc, conv, tensor("destDesc").as("yDesc"),
                                                         requested, returned, algorithmResults(forwardAlgo)}),
      searches("cudnnFindConvolutionForwardAlgorithm",
               {xDesc, wDesc, conv, yDesc, requested, returned, algorithmResults(forwardAlgo)}),
      searches("cudnnFindConvolutionForwardAlgorithmEx",
               {xDesc, x, wDesc, w, conv, yDesc, out("y"), requested, returned, algorithmResults(forwardAlgo),
                work.optional(), workSize}),
      queries("cudnnGetConvolutionForwardWorkspaceSize",
              {xDesc, wDesc, conv, yDesc, choice("algo", forwardAlgo), sizeResult()}),
      computes("cudnnConvolutionForward", {alpha(), xDesc, x, wDesc, w, conv, choice("algo", forwardAlgo), work,
                                           workSize, beta(), yDesc, blended("y")}),
      computes("cudnnConvolutionBiasActivationForward",
               {alpha("alpha1"), xDesc, x, wDesc, w, conv, choice("algo", forwardAlgo), work, workSize, beta("alpha2"),
                tensor("zDesc"), in("z").weightedBy("alpha2"), tensor("biasDesc"), in("bias"), activation(), yDesc,
                out("y").inPlace({"z"})}),

      queries("cudnnGetConvolutionBackwardDataAlgorithmMaxCount", {result("count")}),
      queries("cudnnGetConvolutionBackwardDataAlgorithm_v7",
              {filterDesc, diffDesc, conv, inputGradDesc, requested, returned, algorithmResults(dataAlgo)}),
      searches("cudnnFindConvolutionBackwardDataAlgorithm",
               {wDesc, dyDesc, conv, dxDesc, requested, returned, algorithmResults(dataAlgo)}),
      searches("cudnnFindConvolutionBackwardDataAlgorithmEx",
               {wDesc, w, dyDesc, dy, conv, dxDesc, out("dx"), requested, returned, algorithmResults(dataAlgo),
                work.optional(), workSize}),
      queries("cudnnGetConvolutionBackwardDataWorkspaceSize",
              {wDesc, dyDesc, conv, dxDesc, choice("algo", dataAlgo), sizeResult()}),
      computes("cudnnConvolutionBackwardData", {alpha(), wDesc, w, dyDesc, dy, conv, choice("algo", dataAlgo), work,
                                                workSize, beta(), dxDesc, blended("dx")}),
      queries("cudnnGetFoldedConvBackwardDataDescriptors",
              {filterDesc, diffDesc, conv, inputGradDesc, format("transformFormat"),
               filled("foldedFilterDesc", ObjectKind::Filter), filled("paddedDiffDesc", ObjectKind::Tensor),
               filled("foldedConvDesc", ObjectKind::Convolution), filled("foldedGradDesc", ObjectKind::Tensor),
               transform("filterFoldTransDesc"), transform("diffPadTransDesc"), transform("gradFoldTransDesc"),
               transform("gradUnfoldTransDesc")}),

      queries("cudnnGetConvolutionBackwardFilterAlgorithmMaxCount", {result("count")}),
      queries("cudnnGetConvolutionBackwardFilterAlgorithm_v7",
              {srcDesc, diffDesc, conv, filterGradDesc, requested, returned, algorithmResults(filterAlgo)}),
      searches("cudnnFindConvolutionBackwardFilterAlgorithm",
               {xDesc, dyDesc, conv, dwDesc, requested, returned, algorithmResults(filterAlgo)}),
      searches("cudnnFindConvolutionBackwardFilterAlgorithmEx",
               {xDesc, x, dyDesc, in("y"), conv, dwDesc, out("dw"), requested, returned, algorithmResults(filterAlgo),
                work.optional(), workSize}),
      queries("cudnnGetConvolutionBackwardFilterWorkspaceSize",
              {xDesc, dyDesc, conv, filterGradDesc, choice("algo", filterAlgo), sizeResult()}),
      computes("cudnnConvolutionBackwardFilter", {alpha(), xDesc, x, dyDesc, dy, conv, choice("algo", filterAlgo), work,
                                                  workSize, beta(), dwDesc, blended("dw")}),
      computes("cudnnConvolutionBackwardBias", {alpha(), tensor("dyDesc"), dy.aligned(toBiasKernelLoad), beta(),
                                                tensor("dbDesc"), blended("db").aligned(toBiasKernelLoad)}),

      computes("cudnnIm2Col", {xDesc, x, wDesc, conv, out("colBuffer").shaped(columnsOfIm2Col)}),
      computes("cudnnReorderFilterAndBias",
               {filter("filterDesc"), choice("reorderType", "cudnnReorderType_t"), in("filterData").of("filterDesc"),
                out("reorderedFilterData").of("filterDesc").inPlace({"filterData"}), integer("reorderBias"),
                in("biasData").shaped(floatPerFilter).usedIf(reordersBias),
                out("reorderedBiasData").shaped(floatPerFilter).usedIf(reordersBias).inPlace({"biasData"})}),
  };
  for (const Rows& more : {descriptorCalls(conv), fusedOperations()}) all.insert(all.begin(), more.begin(), more.end());
  return all;
}

}  // namespace cudnncheck::rows
