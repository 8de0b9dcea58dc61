// Connectionist temporal classification.
#include "checker/api/rows.h"
#include "checker/model/settings.h"
#include "checker/model/updates.h"

namespace cudnncheck::rows {
namespace {

std::optional<Tensor> perSample(const Settings& call, DataType type) {
  const Tensor* probabilities = call.tensor(arg::probsDesc);
  if (!probabilities || probabilities->rank() != 3) return std::nullopt;
  return Tensor::dense(type, {probabilities->dims[1]});
}
std::optional<Tensor> lengthPerSample(const Settings& call) { return perSample(call, DataType::Int32); }
std::optional<Tensor> costPerSample(const Settings& call) { return perSample(call, DataType::Float); }

/// Unknown where the lengths are on the device.
std::optional<Tensor> allLabels(const Settings& call) {
  const Values lengths = call[arg::labelLengths].values;
  if (lengths.empty()) return std::nullopt;
  int64_t total = 0;
  for (const int64_t length : lengths) total = plus(total, length);
  return Tensor::dense(DataType::Int32, {total});
}

}  // namespace

Rows ctc() {
  const Spec loss = object("ctcLossDesc", ObjectKind::CtcLoss), algo = choice("algo", "cudnnCTCLossAlgo_t");
  Spec type = dataType("compType");
  type.param.types = {DataType::Float};
  const Spec typeResult = enumResult("compType", "cudnnDataType_t");
  const Spec mode = choice("normMode", "cudnnLossNormalizationMode_t");
  const Spec modeResult = enumResult("normMode", "cudnnLossNormalizationMode_t");
  const Spec nanResult = enumResult("gradMode", "cudnnNanPropagation_t");
  const Spec probsDesc = tensor("probsDesc"), gradientsDesc = tensor("gradientsDesc");
  const Spec costs = out("costs").shaped(costPerSample), gradients = out("gradients").optional().inPlace({"probs"});
  const Spec work = space("workspace", "workSpaceSizeInBytes").as("workSpace").aligned(to<4>);
  const Spec workSize = byteCount("workSpaceSizeInBytes");
  const auto labels = [](RowName name) { return hostInts(name).shaped(allLabels).ifNeeded(); };
  const auto lengths = [](RowName name) { return hostInts(name).shaped(lengthPerSample).within(0); };
  return {
      creates("cudnnCreateCTCLossDescriptor", loss),
      destroys("cudnnDestroyCTCLossDescriptor", loss),
      sets("cudnnSetCTCLossDescriptor", updates::ctcLoss, loss, {type}),
      sets("cudnnSetCTCLossDescriptorEx", updates::ctcLoss, loss, {type, mode, nanOption("gradMode")}),
      sets("cudnnSetCTCLossDescriptor_v8", updates::ctcLoss, loss,
           {type, mode, nanOption("gradMode"), nonNegative("maxLabelLength")}),
      since(90000, sets("cudnnSetCTCLossDescriptor_v9", updates::ctcLoss, loss,
                        {type, mode, choice("ctcGradMode", "cudnnCTCGradMode_t").as("gradMode"),
                         nonNegative("maxLabelLength")})),
      getsSome("cudnnGetCTCLossDescriptor", loss, {typeResult}),
      getsSome("cudnnGetCTCLossDescriptorEx", loss, {typeResult, modeResult, nanResult}),
      getsSome("cudnnGetCTCLossDescriptor_v8", loss, {typeResult, modeResult, nanResult, result("maxLabelLength")}),
      since(90000, getsSome("cudnnGetCTCLossDescriptor_v9", loss,
                            {typeResult, modeResult, enumResult("ctcGradMode", "cudnnCTCGradMode_t"),
                             result("maxLabelLength")})),
      queries("cudnnGetCTCLossWorkspaceSize",
              {probsDesc, gradientsDesc.ifNeeded(), labels("labels"), lengths("labelLengths"), lengths("inputLengths"),
               algo, loss, sizeResult()}),
      queries("cudnnGetCTCLossWorkspaceSize_v8", {algo, loss, probsDesc, gradientsDesc.ifNeeded(), sizeResult()}),
      computes("cudnnCTCLoss",
               {probsDesc, in("probs"), labels("hostLabels").as("labels"),
                lengths("hostLabelLengths").as("labelLengths"), lengths("hostInputLengths").as("inputLengths"), costs,
                gradientsDesc.ifNeeded(), gradients, algo, loss, work, workSize}),
      computes("cudnnCTCLoss_v8",
               {algo, loss, probsDesc, in("probs"), in("labels").shaped(allLabels).aligned(to<4>),
                in("labelLengths").shaped(lengthPerSample), in("inputLengths").shaped(lengthPerSample), costs,
                gradientsDesc.ifNeeded(), gradients, workSize, work}),
  };
}

}  // namespace cudnncheck::rows
