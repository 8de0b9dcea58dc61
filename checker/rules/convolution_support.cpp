// Why cuDNN has no kernel for a convolution whose shapes are right.
#include "checker/model/convolution.h"
#include "checker/rules/agreement.h"

namespace cudnncheck {
namespace {

constexpr Rule algorithmLimits{
    "algorithm-limits", Severity::Error, "The chosen algorithm cannot do this convolution",
    "cuDNN refused the call, and the convolution is outside the algorithm's limits. The FFT and Winograd algorithms "
    "take no dilation, most of them only stride 1, Winograd only a small square filter, and some are not implemented "
    "at all. The "
    "algorithm searches return a status for each algorithm, which has to be checked.",
    "cuDNN API reference: cudnnConvolutionFwdAlgo_t and its backward counterparts"};

constexpr Rule fusedActivation{
    "unsupported-activation", Severity::Error, "The function does not work with this activation",
    "cuDNN refused the call. IDENTITY is only for cudnnConvolutionBiasActivationForward, and the fused functions "
    "take few others than RELU.",
    "cuDNN API reference: cudnnActivationMode_t, cudnnConvolutionBiasActivationForward"};

bool computeTypeDisagrees(const Tensor& x, const Convolution& convolution, Findings& out) {
  const DataType wanted = precisionFor(x.type);
  if (mayComputeIn(x.type, convolution.computeType)) return false;
  out.add(typeMismatch, "convDesc computes in {}, but {} data needs {}.", typeName(convolution.computeType),
          typeName(x.type), typeName(wanted))
      .blame(arg::convDesc)
      .show(arg::xDesc)
      .show(arg::convDesc)
      .fix("make the computeType of convDesc {}.", typeName(wanted));
  return true;
}

bool checkTypes(const Settings& call, Findings& out) {
  const Tensor* x = call.tensor(arg::xDesc);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  if (!x || !convolution) return false;
  Agreement agreement(call, out);
  if (isInteger(x->type) && call.function->isBackward())
    return agreement.typeIsNotAmong(arg::xDesc,
                                    {DataType::Float, DataType::Half, DataType::BFloat16, DataType::Double});
  const bool mayMix = isInteger(x->type);
  return (x->type != DataType::UInt8 && x->type != DataType::UInt8x4 &&
          agreement.typesDiffer(arg::wDesc, arg::xDesc)) ||
         (!mayMix &&
          (agreement.typesDiffer(arg::yDesc, arg::xDesc) || agreement.typesDiffer(arg::biasDesc, arg::yDesc))) ||
         agreement.typesDiffer(arg::zDesc, arg::yDesc) || computeTypeDisagrees(*x, *convolution, out);
}

bool checkIntegerLayout(const Settings& call, Findings& out) {
  const Tensor* x = call.tensor(arg::xDesc);
  Agreement agreement(call, out);
  return x && x->type == DataType::Int8 &&
         (agreement.isNotPacked(arg::xDesc, Format::Nhwc, " for int8") ||
          agreement.isNotPacked(arg::yDesc, Format::Nhwc, " for int8"));
}

bool allOnes(const Dims& values) { return values == Dims::filled(values.size(), 1); }

std::string limitBroken(std::string_view algorithm, const Tensor& w, const Convolution& convolution) {
  const bool fft = algorithm.starts_with("FFT"), winograd = algorithm.starts_with("WINOGRAD");
  if (algorithm == "DIRECT") return "is not implemented";
  if (!fft && !winograd) return algorithm == "GEMM" && w.rank() != 4 ? "is only for 2-D convolutions" : "";
  if (w.rank() != 4 && algorithm != "FFT_TILING") return "is only for 2-D convolutions";
  if (!allOnes(convolution.dilation))
    return fmt::format("takes no dilation, but convDesc has {}", listed(convolution.dilation));
  if (!allOnes(convolution.strides) && algorithm != "FFT_TILING")
    return fmt::format("needs stride 1, but convDesc has {}", listed(convolution.strides));
  const bool nonFused = algorithm.ends_with("NONFUSED");
  if (winograd && (w.dims[2] != w.dims[3] || (w.dims[2] != 3 && (w.dims[2] != 5 || !nonFused))))
    return fmt::format("needs a 3x3{} filter, but this one is {}x{}", nonFused ? " or 5x5" : "", w.dims[2], w.dims[3]);
  for (size_t axis = 2; axis < w.rank() && fft; ++axis)
    if (convolution.padding[axis - 2] >= w.dims[axis]) return "needs a filter that is larger than the padding";
  return {};
}

void checkAlgorithm(const Settings& call, Findings& out) {
  const Tensor* w = call.tensor(arg::wDesc);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  if (!w || !convolution) return;
  const std::string algorithm = shortEnumName(call.param(arg::algo).enumType, call.integer(arg::algo));
  const std::string limit = limitBroken(algorithm, *w, *convolution);
  if (limit.empty()) return;
  out.add(algorithmLimits, "The algorithm {} {}.", algorithm, limit)
      .blame(arg::algo)
      .blame(arg::convDesc)
      .show(arg::wDesc)
      .show(arg::convDesc)
      .fix("take the first algorithm that the _v7 query or a Find function returns with the status SUCCESS.");
}

void checkActivation(const Settings& call, Findings& out) {
  const auto* activation = call[arg::activationDesc].used ? call.get<Activation>(arg::activationDesc) : nullptr;
  if (!activation) return;
  const bool identity = activation->mode == ActivationMode::Identity,
             fused = call.has(arg::convDesc) || call.has(arg::ops);
  if (fused ? activation->mode == ActivationMode::Relu ||
                  (call.has(arg::convDesc) ? identity : activation->mode == ActivationMode::Swish)
            : !identity)
    return;
  out.add(fusedActivation, "activationDesc is {}, which this function does not apply.",
          shortEnumName("cudnnActivationMode_t", static_cast<int64_t>(activation->mode)))
      .blame(arg::activationDesc)
      .show(arg::activationDesc);
  if (fused)
    out.fix("fuse only RELU, and apply any other activation with cudnnActivationForward.");
  else
    out.fix("leave the call out, or copy with cudnnTransformTensor.");
}

bool checkIm2Col(const Settings& call, Findings& out) {
  Agreement agreement(call, out);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  if (agreement.rankOutside(arg::xDesc, 4, 4)) return true;
  if (!convolution || convolution->groups == 1) return false;
  out.add(invalidValue, "convDesc has {} groups, but cudnnIm2Col takes only one.", convolution->groups)
      .blame(arg::convDesc)
      .show(arg::convDesc)
      .fix("call it once for each group.");
  return true;
}

bool checkBiasGradientType(const Settings& call, Findings& out) {
  return Agreement(call, out).typesDiffer(arg::dbDesc, arg::dyDesc);
}

bool describesConvolution(const Function& f) { return f.has(arg::convDesc) && f.has(arg::yDesc); }

/// The fused function chooses its own kernel.
bool isPlainConvolution(const Function& f) { return describesConvolution(f) && !f.has(arg::biasDesc); }

}  // namespace

RuleSet convolutionSupportRules() {
  return {
      {&algorithmLimits, &fusedActivation},
      {{Stage::Refused, firstOf<checkIm2Col>, [](const Function& f) { return f.has(arg::colBuffer); }},
       {Stage::Suspected, firstOf<checkTypes>, describesConvolution},
       {Stage::Suspected, firstOf<checkBiasGradientType>, [](const Function& f) { return f.has(arg::dbDesc); }},
       {Stage::Suspected, checkAlgorithm, [](const Function& f) { return isPlainConvolution(f) && f.has(arg::algo); }},
       {Stage::Suspected, firstOf<checkIntegerLayout>, isPlainConvolution},
       {Stage::Suspected, checkActivation, [](const Function& f) { return f.handle && f.has(arg::activationDesc); }}}};
}

}  // namespace cudnncheck
