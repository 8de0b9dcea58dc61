// Planning that does not end with the warm-up.
#include "checker/rules/catalog.h"
#include "checker/rules/profile/speed_rules.h"

namespace cudnncheck {
namespace {

constexpr Rule searchForEveryShape{
    "search-for-every-shape", Severity::Note, "The program searches for the fastest plan for every new shape",
    "A search builds and times many plans, which pays only if the shape then comes many times. The option profile "
    "reports it if new shapes still come in the later half of the run, and searching takes a tenth of that time.",
    "PyTorch's tuning guide: Enable cuDNN auto-tuner"};

constexpr Rule planForEveryShape{
    "plan-for-every-shape", Severity::Note, "The program builds a plan for every new shape",
    "A plan serves one shape, and cuDNN may compile a kernel for it. The option profile reports it if new shapes still "
    "come in the later half of the run, and planning takes a tenth of that time. Padding costs work too, so plans that "
    "are quick to build are reported only if they take most of the time.",
    "cuDNN developer guide: Graph API, Runtime Fusion Engines"};

constexpr Rule planBuiltAgain{
    "plan-built-again", Severity::Note, "The program builds the same plan again and again",
    "A plan, or the result of a search, stays valid for as long as the shapes do. The option profile reports it if "
    "that work is still repeated in the later half of the run, and takes a tenth of that time.",
    "cudnn-frontend's documentation: caching of execution plans"};

using Costs = Planning::Costs;

constexpr double leastShare = 0.1;
constexpr uint64_t leastTimes = 4;

/// Buckets fill up, after which few steps bring a new shape.
bool keepsMeetingShapes(const Planning& planning) {
  constexpr uint64_t many = 32, stepsForEach = 4;
  const Costs& late = planning.late;
  return late.shapes >= many ||
         (late.shapes >= leastTimes && late.shapes * stepsForEach * planning.callers >= late.runs);
}

bool keepsRebuilding(const Planning& planning) { return planning.late.rebuilds >= leastTimes; }

struct Waste {
  const Planning* costliest = nullptr;
  uint64_t times = 0;
  double seconds = 0, share = 0;
};

Waste wasteOf(const Profile& profile, bool (*applies)(const Planning&), uint64_t Costs::*times,
              double Costs::*seconds) {
  Waste waste;
  for (const Planning& planning : profile.planning) {
    if (!applies(planning) || planning.late.seconds <= 0) continue;
    waste.times += planning.all.*times;
    waste.seconds += planning.all.*seconds;
    waste.share += planning.late.*seconds / planning.late.seconds;
    if (!waste.costliest || planning.all.*seconds > waste.costliest->all.*seconds) waste.costliest = &planning;
  }
  // A kind of layer may be at work for only a part of the run.
  if (waste.costliest) waste.share = std::min({waste.share, waste.seconds / profile.steadySeconds, 1.0});
  return waste;
}

std::vector<std::string> whatVaries(const Planning& planning, bool withRanges) {
  std::vector<std::string> names;
  for (const Planning::Range& size : planning.sizes)
    if (size.least != size.most)
      names.push_back(withRanges ? fmt::format("{} from {} to {}", size.name, size.least, size.most) : size.name);
  return names;
}

std::string wayToBuckets(const Planning& planning) {
  const std::vector<std::string> names = whatVaries(planning, false);
  if (names.empty()) return "keep the strides and the alignment the same from step to step";
  return fmt::format("pad {} to a few fixed sizes (buckets), such as the multiples of 64", joinedWithAnd(names));
}

Finding findingOf(const Rule& rule, const Waste& waste, std::string_view what, std::string fix) {
  const Planning& planning = *waste.costliest;
  Finding finding{
      std::string(rule.id),
      rule.severity,
      planning.function,
      {},
      fmt::format("The program {} {} times. That took {}, and still takes {} of the time after the warm-up.", what,
                  waste.times, durationText(waste.seconds), percentText(waste.share))};
  if (const auto ranges = whatVaries(planning, true); !ranges.empty() && &rule != &planBuiltAgain)
    finding.details.push_back(fmt::format("From shape to shape, it varies {}.", joinedWithAnd(ranges)));
  finding.fix = std::move(fix);
  finding.stack = planning.stack;
  finding.operation = planning.operation;
  finding.gain = {waste.seconds, 0, waste.share};
  return finding;
}

std::string fixForSearches(const Planning& planning) {
  return fmt::format("{}. Or {}.",
                     planning.isOfPyTorch ? "set torch.backends.cudnn.benchmark = False"
                                          : "take the heuristics' first choice, without timing the others",
                     wayToBuckets(planning));
}

std::string fixForPlans(const Planning& planning) {
  const bool attends = planning.operation.ends_with("attention");
  return fmt::format("{}{}.{}", wayToBuckets(planning), attends ? ", and mask the padding" : "",
                     attends && planning.isOfPyTorch ? " Or call torch.backends.cuda.enable_cudnn_sdp(False)." : "");
}

std::string fixForRebuilds(const Planning& planning) {
  return planning.isOfPyTorch
             ? "run the model on threads that last, since PyTorch keeps its plans for each thread, and do not lower "
               "TORCH_CUDNN_V8_API_LRU_CACHE_LIMIT."
             : "keep the plan, or the algorithm that was found, and use it for every call with these shapes.";
}

}  // namespace

std::vector<Finding> adviceOnPlanning(const Profile& profile) {
  constexpr double slowPlanSeconds = 5e-3, mostOfTheTime = 2.0 / 3;
  std::vector<Finding> advice;
  const Waste searches = wasteOf(profile, keepsMeetingShapes, &Costs::shapes, &Costs::searchSeconds),
              plans = wasteOf(profile, keepsMeetingShapes, &Costs::shapes, &Costs::shapeSeconds),
              rebuilds = wasteOf(profile, keepsRebuilding, &Costs::rebuilds, &Costs::rebuildSeconds);
  if (searches.share >= leastShare)
    advice.push_back(findingOf(searchForEveryShape, searches, "has searched for the fastest way to run a new shape",
                               fixForSearches(*searches.costliest)));
  else if (plans.share >=
           (plans.seconds >= slowPlanSeconds * static_cast<double>(plans.times) ? leastShare : mostOfTheTime))
    advice.push_back(
        findingOf(planForEveryShape, plans, "has built a plan for a new shape", fixForPlans(*plans.costliest)));
  if (rebuilds.share >= leastShare)
    advice.push_back(findingOf(planBuiltAgain, rebuilds, "has planned again for a shape that it had already run",
                               fixForRebuilds(*rebuilds.costliest)));
  return advice;
}

RuleSet planningRules() { return {{&searchForEveryShape, &planForEveryShape, &planBuiltAgain}, {}}; }

}  // namespace cudnncheck
