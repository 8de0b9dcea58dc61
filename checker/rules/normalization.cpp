// Batch normalization and the Normalization functions.
#include "checker/rules/agreement.h"

namespace cudnncheck {
namespace {

constexpr Rule parameterDescriptor{
    "normalization-parameters", Severity::Error, "The descriptor of scale, bias and statistics does not fit the data",
    "It is [1, C, 1, 1] in the spatial and per-channel modes, and [1, C, H, W] per activation. Its type is double for "
    "double data and float for all other, half included. cudnnDeriveBNTensorDescriptor fills it in.",
    "cuDNN API reference: cudnnDeriveBNTensorDescriptor, cudnnDeriveNormTensorDescriptor"};

constexpr Rule unpairedNull{
    "unpaired-null",
    Severity::Error,
    "One of a pair of pointers is NULL",
    "The saved mean and inverse variance, and the running mean and variance, are given or left out together. "
    "cuDNN refuses half of the saved pair. It accepts half of the running pair, which is a warning.",
    "cuDNN API reference: cudnnBatchNormalizationForwardTraining, cudnnBatchNormalizationBackward",
    Reaction::MayAccept};

constexpr Rule fusionRequirements{
    "fused-normalization", Severity::Error, "A normalization cannot be fused in this configuration",
    "cuDNN refused the call. Only its persistent kernel applies an activation or an addition, and that needs fully "
    "packed NHWC tensors, the persistent mode or algorithm, and a workspace. The workspace query does not check this. "
    "Inference fuses nothing.",
    "cuDNN API reference: cudnnBatchNormalizationForwardTrainingEx, cudnnNormalizationForwardInference"};

constexpr std::array dataDescriptors{Name("yDesc"), Name("zDesc"), Name("dyDesc"), Name("dzDesc"), Name("dxDesc")};
constexpr std::array parameterDescriptors{Name("paramDesc"), Name("statisticsDesc")};

bool isPerActivation(const Call& call) { return call.choice<BatchNormMode>("mode") == BatchNormMode::PerActivation; }

bool checkNormalizationShapes(const Call& call, Findings& out) {
  Agreement agreement(call, out);
  const Tensor* x = call.tensor("xDesc");
  if (!x) return false;
  for (const Name name : dataDescriptors)
    if (agreement.dimsDiffer(name, "xDesc")) return true;
  if (agreement.rankOutside("xDesc", 4, 5)) return true;
  Dims wanted = isPerActivation(call) ? x->dims : x->perChannel();
  wanted.set(0, 1);
  const std::string reason =
      fmt::format("with mode {}, data of {} has parameters of {}",
                  shortEnumName(call.param("mode").enumType, call.integer("mode")), listed(x->dims), listed(wanted));
  for (const Name name : parameterDescriptors) {
    if (!agreement.dimsAreNot(name, wanted, reason, parameterDescriptor)) continue;
    out.blame("mode");
    return true;
  }
  return false;
}

bool checkNormalizationTypes(const Call& call, Findings& out) {
  Agreement agreement(call, out);
  const Tensor* x = call.tensor("xDesc");
  for (const Name name : dataDescriptors)
    if (agreement.typesDiffer(name, "xDesc")) return true;
  for (const Name name : parameterDescriptors) {
    const Tensor* parameters = agreement.tensor(name);
    if (!x || !parameters || parameters->type == widened(x->type)) continue;
    out.add(parameterDescriptor, "{} is {}, but the parameters of {} data are {}.", call.param(name),
            typeName(parameters->type), typeName(x->type), typeName(widened(x->type)))
        .blame(name)
        .show(name)
        .show("xDesc")
        .detail("The buffers that it describes must hold {} too.", typeName(widened(x->type)))
        .fix("make {} {}.", call.param(name), typeName(widened(x->type)));
    return true;
  }
  return agreement.stridesDiffer("statisticsDesc", "paramDesc");
}

bool isUnpaired(const Call& call, Name first, Name second, Findings& out) {
  if (!call.has(first) || (call[first].bits == 0) == (call[second].bits == 0)) return false;
  if (call[first].bits != 0) std::swap(first, second);
  out.add(unpairedNull, "{} is NULL, but {} is not.", call.param(first), call.param(second))
      .blame(first)
      .blame(second)
      .fix("pass both, or NULL for both.");
  return true;
}

bool checkSavedPair(const Call& call, Findings& out) { return isUnpaired(call, "savedMean", "savedInvVariance", out); }

/// cuDNN accepts this one.
void checkRunningPair(const Call& call, Findings& out) {
  if (isUnpaired(call, "resultRunningMean", "resultRunningVariance", out)) out.severity(Severity::Warning);
}

void checkFusion(const Call& call, Findings& out) {
  if (call.choice<FusedOps>("ops") == FusedOps::None) return;
  const std::string ops = enumName(call.param("ops").enumType, call.integer("ops"));
  if (call.function->pass == Pass::Inference) {
    out.add(fusionRequirements, "Inference cannot do {}.", ops)
        .blame("ops")
        .fix("normalize with CUDNN_NORM_OPS_NORM, and do the rest in calls of its own.");
    return;
  }
  std::vector<std::string> needs;
  std::vector<Name> guilty;
  const auto need = [&](Name argument, std::string words) {
    guilty.push_back(argument);
    if (needs.empty() || needs.back() != words) needs.push_back(std::move(words));
  };
  for (const Name name : {Name("xDesc"), Name("yDesc"), Name("zDesc"), Name("dyDesc"), Name("dzDesc"), Name("dxDesc")})
    if (const Tensor* data = Agreement(call, out).tensor(name);
        data && !data->isPacked(Format::Nhwc) && guilty.size() < 2)
      need(name, "fully packed NHWC tensors");
  if (!call.has("algo") && call.choice<BatchNormMode>("mode") != BatchNormMode::SpatialPersistent)
    need("mode", "CUDNN_BATCHNORM_SPATIAL_PERSISTENT");
  if (call.has("algo") && isPerActivation(call)) need("mode", "CUDNN_NORM_PER_CHANNEL");
  if (call.has("algo") && call.integer("algo") == 0) need("algo", "CUDNN_NORM_ALGO_PERSIST");
  if (call["workSpace"].bits == 0) need("workSpace", "a workspace");
  if (needs.empty()) return;
  out.add(fusionRequirements, "{} needs {}{}.", ops, joinedWithAnd(needs), needs.size() == 2 ? ", both" : "")
      .fix("use {}, or do not fuse.", joinedWithAnd(needs));
  const auto dropsFusion = [&](const Edit& edit) { return edit.argument == call.param("ops").name.text; };
  if (call.remedy && std::any_of(call.remedy->edits.begin(), call.remedy->edits.end(), dropsFusion)) out.blame("ops");
  for (const Name name : guilty) out.blame(name).show(name);
}

bool normalizes(const Function& f) {
  return f.has("xDesc") && (f.has("ops") || f.has("paramDesc") || f.mentions("Derive"));
}

}  // namespace

RuleSet normalizationRules() {
  return {{&parameterDescriptor, &unpairedNull, &fusionRequirements},
          {{Stage::Refused, firstOf<checkNormalizationShapes>, normalizes},
           {Stage::Refused, firstOf<checkSavedPair>, normalizes},
           {Stage::Accepted, checkRunningPair, [](const Function& f) { return f.has("resultRunningMean"); }},
           {Stage::Suspected, firstOf<checkNormalizationTypes>, normalizes},
           {Stage::Suspected, checkFusion, [](const Function& f) { return f.has("ops") && f.has("scale"); }}}};
}

}  // namespace cudnncheck
