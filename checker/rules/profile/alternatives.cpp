// Changes that were measured to make the program's calls faster.
#include "checker/rules/catalog.h"
#include "checker/rules/profile/speed_rules.h"

namespace cudnncheck {
namespace {

constexpr std::string_view measured = "Measured on the GPU; docs/profile.md has the method";

/// In the order of `Alternative::Kind`.
constexpr std::array rules{
    Rule{"faster-layout", Severity::Note, "Another layout was measured to be faster",
         "Tensor cores read NHWC, so cuDNN transposes other data before and after a convolution. The gain is that of "
         "all the calls that would change, the slower ones included.",
         measured},
    Rule{"faster-when-padded", Severity::Note, "More channels were measured to be faster",
         "The fastest kernels load 16 bytes at a time. With other channel counts, cuDNN pads a copy in every call, or "
         "takes a slower kernel.",
         measured},
    Rule{"faster-engine", Severity::Note, "Another engine or algorithm was measured to be faster",
         "The heuristics only guess. Another engine adds in another order, so the last bits of a result may change.",
         measured},
    Rule{"faster-with-workspace", Severity::Note, "A larger workspace was measured to be faster",
         "An engine or algorithm that needs more workspace than the call was given is faster.", measured},
    Rule{"faster-with-tensor-cores", Severity::Note, "Tensor cores were measured to be faster",
         "For float data they compute in TF32, which keeps 10 bits of each input's mantissa.", measured},
    Rule{"faster-without-determinism", Severity::Note, "An engine that is not deterministic was measured to be faster",
         "It adds with atomic operations, in an order that varies, so the last bits differ from run to run.",
         measured}};

using Kind = Alternative::Kind;

constexpr double leastGain = 0.05;

/// Of the run, if the GPU were that much quicker.
double shareSavedBy(double seconds, const Profile& profile) {
  return profile.shareBoundByGpu() * seconds / std::max(profile.steadySeconds, profile.total().gpuSeconds);
}

/// Of one change, in all the calls that it applies to.
struct Effect {
  const TimedConfiguration* best = nullptr;  // which gains most
  const Alternative* alternative = nullptr;  // of that one
  double bestSaving = 0, secondsPerCall = 0;
  int64_t configurations = 0;
  double seconds = 0, saving = 0, noise = 0;

  [[nodiscard]] bool isBeyondNoise() const { return saving > 2 * noise + 0.05 * seconds; }
  Effect& operator+=(const Effect& other) {
    if (!best || other.bestSaving > bestSaving)
      best = other.best, alternative = other.alternative, bestSaving = other.bestSaving,
      secondsPerCall = other.secondsPerCall;
    configurations += other.configurations;
    seconds += other.seconds;
    saving += other.saving;
    noise += other.noise;
    return *this;
  }
};

/// The program may be quicker than its rerun, if it has searched, and slower, if its data is not in the cache.
Effect effectOf(const TimedConfiguration& configuration, const Rerun& rerun, const Alternative& alternative) {
  const auto calls = static_cast<double>(configuration.times.calls);
  const double now = std::min(rerun.timing.seconds, configuration.gpuSecondsPerCall());
  const double saving = calls * (now - alternative.timing.seconds);
  return {&configuration,
          &alternative,
          saving,
          now,
          1,
          configuration.times.gpuSeconds,
          saving,
          calls * (rerun.timing.spread + alternative.timing.spread)};
}

std::string_view memoryFormatFor(std::string_view change) {
  if (change.ends_with("NDHWC")) return "channels_last_3d";
  return change.ends_with("NHWC") ? "channels_last" : "contiguous_format";
}

std::string fixInPyTorch(const Alternative& alternative) {
  switch (alternative.kind) {
    case Kind::Layout:
      return fmt::format("call .to(memory_format=torch.{}) on the model and on its input.",
                         memoryFormatFor(alternative.change));
    case Kind::Padding: return alternative.change + ", by giving the layers that many.";
    case Kind::Engine:
    case Kind::Workspace: return "set torch.backends.cudnn.benchmark = True, if the shapes stay the same.";
    case Kind::TensorCores: return "set torch.backends.cudnn.allow_tf32 = True.";
    default: return "set torch.backends.cudnn.deterministic = False and torch.backends.cudnn.benchmark = True.";
  }
}

std::string fixFor(const Alternative& alternative, bool isOfPyTorch) {
  if (isOfPyTorch) return fixInPyTorch(alternative);
  if (alternative.kind != Kind::Workspace) return alternative.change + '.';
  return fmt::format("{}, with a workspace of {}.", alternative.change, counted(alternative.workspaceBytes, "byte"));
}

std::string_view effectOnNumbers(Kind kind) {
  if (kind == Kind::TensorCores) return "This alters the numbers: float inputs are rounded to about three digits.";
  if (kind == Kind::Nondeterminism) return "This alters the numbers: their last bits will differ from run to run.";
  return kind == Kind::Padding ? "The results are the same up to rounding if the added weights are zero."
                               : "The results are the same up to rounding.";
}

Finding findingOf(const Effect& effect, double share, double shareBoundByGpu) {
  const TimedConfiguration& best = *effect.best;
  const Alternative& alternative = *effect.alternative;
  const Rule& rule = rules.at(static_cast<size_t>(alternative.kind));
  Finding finding{std::string(rule.id),
                  rule.severity,
                  best.function,
                  {},
                  fmt::format("The calls of {} took the GPU {}, and would take {}. That would save {} of the run.",
                              counted(effect.configurations, "configuration"), durationText(effect.seconds),
                              durationText(effect.seconds - effect.saving), percentText(share))};
  finding.details = {
      fmt::format("The largest gain is in {}, {}: from {} to {} for each call.", best.operation, best.shape,
                  durationText(effect.secondsPerCall), durationText(alternative.timing.seconds)),
      std::string(effectOnNumbers(alternative.kind))};
  if (constexpr double nearlyAlways = 0.9; shareBoundByGpu < nearlyAlways)
    finding.details.push_back(fmt::format("The GPU was waiting for the host in {} of the calls, which gain nothing.",
                                          percentText(1 - shareBoundByGpu)));
  finding.fix = fixFor(alternative, best.isOfPyTorch);
  finding.stack = best.stack;
  finding.operation = best.operation;
  finding.gain = {effect.seconds, effect.seconds - effect.saving, share};
  return finding;
}

}  // namespace

std::vector<Finding> adviceOnAlternatives(const Profile& profile, const std::map<size_t, Rerun>& reruns) {
  std::map<std::pair<Kind, std::string>, Effect> byChange;
  for (const auto& [place, rerun] : reruns)
    for (const Alternative& alternative : rerun.alternatives)
      byChange[{alternative.kind, alternative.change}] +=
          effectOf(profile.configurations.at(place), rerun, alternative);

  std::map<Kind, Effect> byKind;
  for (const auto& [change, effect] : byChange) {
    if (!effect.isBeyondNoise()) continue;
    Effect& all = byKind[change.first];
    if (change.first != Kind::Layout) all += effect;
    if (change.first == Kind::Layout && effect.saving > all.saving) all = effect;  // a model has one
  }
  std::vector<Finding> advice;
  for (const auto& [kind, effect] : byKind)
    if (const double share = shareSavedBy(effect.saving, profile); share >= leastGain)
      advice.push_back(findingOf(effect, share, profile.shareBoundByGpu()));
  return advice;
}

bool mayGainFromAlternatives(const Profile& profile) {
  const double seconds = profile.total().gpuSeconds;
  return seconds > 0 && shareSavedBy(seconds, profile) >= leastGain;
}

RuleSet alternativeRules() {
  RuleSet set;
  for (const Rule& rule : rules) set.rules.push_back(&rule);
  return set;
}

}  // namespace cudnncheck
