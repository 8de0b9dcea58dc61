// Batch normalization and the Normalization functions that generalise it.
#include "checker/api/rows.h"
#include "checker/model/settings.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {
namespace {

bool hasActivation(const Settings& call) { return call.choice<FusedOps>(arg::ops) != FusedOps::None; }
bool hasAddition(const Settings& call) { return call.choice<FusedOps>(arg::ops) == FusedOps::AddActivation; }

int64_t toFusedKernelLoad(const Settings& call, const Param& param) {
  const Tensor* x = call.tensor(arg::xDesc);
  return hasAddition(call) && x && x->type == DataType::Half ? toFourElements(call, param) : 1;
}

/// A fused activation keeps its mask in words.
int64_t toMaskWord(const Settings& call, const Param&) { return hasActivation(call) ? 4 : 1; }

/// The fused kernel reads every tensor that it cannot do without in vectors.
Function vectorised(Function function) {
  for (Param& param : function.params)
    if (param.role == Role::DeviceData && param.presence != Presence::IfNeeded) param.alignment = toFusedKernelLoad;
  return function;
}

}  // namespace

// The aliases let one rule serve both families: paramDesc describes scale and bias, statisticsDesc mean and variance.
Rows normalization() {
  const Spec xDesc = tensor("xDesc"), yDesc = tensor("yDesc"), dxDesc = tensor("dxDesc"), dyDesc = tensor("dyDesc");
  const Spec zDesc = tensor("zDesc").usedIf(hasAddition), dzDesc = tensor("dzDesc").usedIf(hasAddition);
  const Spec fusedActivation = activation().usedIf(hasActivation);
  const Spec forwardYDesc = yDesc.usedIf(hasActivation).ifNeeded();
  const Spec x = in("x"), xData = in("xData").as("x"), dyData = in("dyData").as("dy");
  const Spec y = blended("y").inPlace({"x"}), yData = blended("yData").as("y").inPlace({"x", "z"});
  const Spec zData = in("zData").as("z").usedIf(hasAddition);
  const Spec forwardY = in("yData").as("y").usedIf(hasActivation).ifNeeded();
  const Spec dzData = out("dzData").as("dz").usedIf(hasAddition).inPlace({"x", "y", "dy"});
  const Spec dxData = blended("dxData", "betaDataDiff").as("dx").inPlace({"x", "y", "dy"});
  const Spec alphaData = alpha("alphaDataDiff"), betaData = beta("betaDataDiff");
  const Spec alphaParam = alpha("alphaParamDiff"), betaParam = beta("betaParamDiff");
  const Spec epsilon = real("epsilon").within(0), factor = real("exponentialAverageFactor");
  const Spec workSize = byteCount("workSpaceSizeInBytes"), reserveSize = byteCount("reserveSpaceSizeInBytes");
  const Spec forwardWork = space("workspace", "workSpaceSizeInBytes").as("workSpace").ifNeeded();
  const Spec backwardWork = space("workSpace", "workSpaceSizeInBytes").ifNeeded();
  const Spec reserveOut =
      space("reserveSpace", "reserveSpaceSizeInBytes", Access::Write).ifNeeded().aligned(toMaskWord);
  const Spec reserveIn = space("reserveSpace", "reserveSpaceSizeInBytes", Access::Read).ifNeeded().aligned(toMaskWord);

  const auto parameter = [](RowName name) { return in(name).of("paramDesc"); };
  const auto gradient = [](RowName name) { return blended(name, "betaParamDiff").of("paramDesc"); };
  const auto forwardBias = [&](RowName name) { return parameter(name).usedIf(hasActivation).ifNeeded(); };
  const Spec mean = parameter("estimatedMean"), variance = parameter("estimatedVariance");
  const Spec runningMean = inOut("resultRunningMean").of("paramDesc").optional();
  const Spec runningVariance = inOut("resultRunningVariance").of("paramDesc").optional();
  const Spec saveMean = out("resultSaveMean").as("savedMean").of("paramDesc").optional();
  const Spec saveVariance = out("resultSaveInvVariance").as("savedInvVariance").of("paramDesc").optional();
  const Spec savedMean = parameter("savedMean").optional(), savedVariance = parameter("savedInvVariance").optional();

  const Spec bnMode = choice("mode", "cudnnBatchNormMode_t"), bnOps = choice("bnOps", "cudnnBatchNormOps_t").as("ops");
  const Spec bnDesc = tensor("bnScaleBiasMeanVarDesc").as("paramDesc");
  const Spec dBnDesc = tensor("dBnScaleBiasDesc").as("paramDesc");
  const Spec bnScale = parameter("bnScale").as("scale"), bnBias = parameter("bnBias");

  const Spec mode = choice("mode", "cudnnNormMode_t"), ops = choice("normOps", "cudnnNormOps_t").as("ops");
  const Spec algo = choice("algo", "cudnnNormAlgo_t"), groups = integer("groupCnt").within(1, 1);
  const Spec normDesc = tensor("normScaleBiasDesc").as("paramDesc");
  const Spec dNormDesc = tensor("dNormScaleBiasDesc").as("paramDesc");
  const Spec statisticsDesc = tensor("normMeanVarDesc").as("statisticsDesc");
  const Spec normScale = parameter("normScale").as("scale"), normBias = parameter("normBias");
  const auto statistic = [](const Spec& spec) { return spec.of("statisticsDesc"); };

  return {
      row("cudnnDeriveBNTensorDescriptor", Purpose::Manage,
          {tensor("derivedBnDesc").used(ObjectUse::Fill), xDesc, bnMode}),
      computes(Family::BatchNormalization, "cudnnBatchNormalizationForwardInference",
               {bnMode, alpha(), beta(), xDesc, x, yDesc, y, bnDesc, bnScale, bnBias, mean, variance, epsilon}),
      computes(Family::BatchNormalization, "cudnnBatchNormalizationForwardTraining",
               {bnMode, alpha(), beta(), xDesc, x, yDesc, y, bnDesc, bnScale, bnBias, factor, runningMean,
                runningVariance, epsilon, saveMean, saveVariance}),
      computes(Family::BatchNormalization, "cudnnBatchNormalizationBackward",
               {bnMode, alphaData, betaData, alphaParam, betaParam, xDesc, x, dyDesc, in("dy"), dxDesc,
                blended("dx", "betaDataDiff").inPlace({"x", "dy"}), dBnDesc, bnScale, gradient("dBnScaleResult"),
                gradient("dBnBiasResult"), epsilon, savedMean, savedVariance}),
      queries("cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize",
              {bnMode, bnOps, xDesc, zDesc.ifNeeded(), yDesc.ifNeeded(), bnDesc.ifNeeded(), fusedActivation.ifNeeded(),
               sizeResult()}),
      queries("cudnnGetBatchNormalizationBackwardExWorkspaceSize",
              {bnMode, bnOps, xDesc, forwardYDesc, dyDesc.ifNeeded(), dzDesc.ifNeeded(), dxDesc.ifNeeded(),
               dBnDesc.ifNeeded(), fusedActivation.ifNeeded(), sizeResult()}),
      queries("cudnnGetBatchNormalizationTrainingExReserveSpaceSize",
              {bnMode, bnOps, fusedActivation.ifNeeded(), xDesc, sizeResult()}),
      vectorised(computes(
          Family::BatchNormalization, "cudnnBatchNormalizationForwardTrainingEx",
          {bnMode,  bnOps,    alpha(),      beta(),          xDesc,       xData,    zDesc,       zData,
           yDesc,   yData,    bnDesc,       bnScale,         bnBias,      factor,   runningMean, runningVariance,
           epsilon, saveMean, saveVariance, fusedActivation, forwardWork, workSize, reserveOut,  reserveSize})),
      vectorised(computes(Family::BatchNormalization, "cudnnBatchNormalizationBackwardEx",
                          {bnMode,
                           bnOps,
                           alphaData,
                           betaData,
                           alphaParam,
                           betaParam,
                           xDesc,
                           xData,
                           forwardYDesc,
                           forwardY,
                           dyDesc,
                           dyData,
                           dzDesc,
                           dzData,
                           dxDesc,
                           dxData,
                           dBnDesc,
                           parameter("bnScaleData").as("scale"),
                           forwardBias("bnBiasData"),
                           gradient("dBnScaleData"),
                           gradient("dBnBiasData"),
                           epsilon,
                           savedMean,
                           savedVariance,
                           fusedActivation,
                           backwardWork,
                           workSize,
                           reserveIn,
                           reserveSize})),

      row("cudnnDeriveNormTensorDescriptor", Purpose::Manage,
          {tensor("derivedNormScaleBiasDesc").used(ObjectUse::Fill),
           tensor("derivedNormMeanVarDesc").used(ObjectUse::Fill), xDesc, mode, groups}),
      computes("cudnnNormalizationForwardInference", {mode,
                                                      ops,
                                                      algo,
                                                      alpha(),
                                                      beta(),
                                                      xDesc,
                                                      x,
                                                      normDesc,
                                                      normScale,
                                                      normBias,
                                                      statisticsDesc,
                                                      statistic(mean),
                                                      statistic(variance),
                                                      zDesc,
                                                      in("z").usedIf(hasAddition),
                                                      fusedActivation,
                                                      yDesc,
                                                      y.inPlace({"x", "z"}),
                                                      epsilon,
                                                      groups}),
      queries("cudnnGetNormalizationForwardTrainingWorkspaceSize",
              {mode, ops, algo, xDesc, zDesc.ifNeeded(), yDesc.ifNeeded(), normDesc.ifNeeded(),
               fusedActivation.ifNeeded(), statisticsDesc.ifNeeded(), sizeResult(), groups}),
      queries("cudnnGetNormalizationBackwardWorkspaceSize",
              {mode, ops, algo, xDesc, forwardYDesc, dyDesc.ifNeeded(), dzDesc.ifNeeded(), dxDesc.ifNeeded(),
               dNormDesc.ifNeeded(), fusedActivation.ifNeeded(), statisticsDesc.ifNeeded(), sizeResult(), groups}),
      queries("cudnnGetNormalizationTrainingReserveSpaceSize",
              {mode, ops, algo, fusedActivation.ifNeeded(), xDesc, sizeResult(), groups}),
      computes("cudnnNormalizationForwardTraining", {mode,
                                                     ops,
                                                     algo,
                                                     alpha(),
                                                     beta(),
                                                     xDesc,
                                                     xData,
                                                     normDesc,
                                                     normScale,
                                                     normBias,
                                                     factor,
                                                     statisticsDesc,
                                                     statistic(runningMean),
                                                     statistic(runningVariance),
                                                     epsilon,
                                                     statistic(saveMean),
                                                     statistic(saveVariance),
                                                     fusedActivation,
                                                     zDesc,
                                                     zData,
                                                     yDesc,
                                                     yData,
                                                     forwardWork,
                                                     workSize,
                                                     reserveOut,
                                                     reserveSize,
                                                     groups}),
      computes("cudnnNormalizationBackward", {mode,
                                              ops,
                                              algo,
                                              alphaData,
                                              betaData,
                                              alphaParam,
                                              betaParam,
                                              xDesc,
                                              xData,
                                              forwardYDesc,
                                              forwardY,
                                              dyDesc,
                                              dyData,
                                              dzDesc,
                                              dzData,
                                              dxDesc,
                                              dxData,
                                              dNormDesc,
                                              parameter("normScaleData").as("scale"),
                                              forwardBias("normBiasData"),
                                              gradient("dNormScaleData"),
                                              gradient("dNormBiasData"),
                                              epsilon,
                                              statisticsDesc,
                                              statistic(savedMean),
                                              statistic(savedVariance),
                                              fusedActivation,
                                              backwardWork,
                                              workSize,
                                              reserveIn,
                                              reserveSize,
                                              groups}),
  };
}

}  // namespace cudnncheck::rows
