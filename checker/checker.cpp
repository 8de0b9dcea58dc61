#include "checker/checker.h"

#include <numeric>
#include <set>

#include "checker/api/table.h"
#include "checker/model/extent.h"
#include "checker/model/hash.h"
#include "checker/model/updates.h"
#include "checker/rules/failures.h"
#include "checker/rules/graph/graph_findings.h"
#include "checker/rules/installation.h"
#include "checker/rules/leaks.h"

namespace cudnncheck {
namespace {

/// A setter does nothing but check its arguments, whatever status it then chooses.
bool objectsToArguments(const Call& call) {
  return call.isRefused() || call.function->purpose == Purpose::BackendBuild ||
         (call.function->purpose == Purpose::Manage && !call.function->handle && !call.function->createsHandle);
}

/// A query and the call after it, or a forward and a backward call, are refused for one and the same mistake.
uint64_t causeOfRefusal(const Call& call, const Finding& finding) {
  std::set<uint64_t> blamed;
  for (const std::string& name : finding.arguments) {
    const Param* param = call.function->isBackend() ? nullptr : call.function->find(Name::of(name));
    if (const Object* object = param ? call[*param].object : nullptr; object && !param->listsSteps())
      blamed.insert(mixed(object->serial, object->value->id));
  }
  return std::accumulate(blamed.begin(), blamed.end(), uint64_t{0}, mixed<uint64_t>);
}

constexpr uint8_t bitOf(Stage stage) { return static_cast<uint8_t>(1U << static_cast<unsigned>(stage)); }

[[gnu::always_inline]] inline void run(const decltype(Check::run)& check, const Call& call, const OtherCalls& others,
                                       Findings& out) {
  if (const auto* onBuffers = std::get_if<Check::OnBuffers>(&check))
    (*onBuffers)(call, out);
  else if (const auto* onHistory = std::get_if<Check::OnHistory>(&check))
    (*onHistory)(call, others, out);
  else
    (*std::get_if<Check::OnSettings>(&check))(call, out);
}

}  // namespace

Counts countsOf(const Call& call, const Verdict& verdict) {
  Counts counts{.calls = 1, .backendCalls = call.function->isBackend() ? 1U : 0U};
  const auto add = [&](const Argument& argument) {
    if (!argument.used || argument.bits == 0 || argument.bytes == 0) return;
    ++counts.pointers;
    counts.boundedPointers += argument.memory.room >= 0 && (argument.bytes > 0 || !call.function->isBackend()) ? 1 : 0;
    counts.tensorPointers += argument.tensors.empty() || argument.tensors.back().isFreed ? 0 : 1;
    counts.exactPointers += argument.bytes > 0 && argument.memory.boundsExactly(argument.bytes) ? 1 : 0;
  };
  for (const size_t index : call.function->deviceData.places()) add(call.arguments[index]);
  if (call.function->step != Step::Run) return counts;
  for (const Operand& operand : call.operands)
    if (!operand.isByValue) add(operand);
  counts.loadedPlanRuns = verdict.runsLoadedPlan ? 1 : 0;
  counts.unknownPlanRuns = verdict.knowsAllTensors ? 0 : 1;
  return counts;
}

bool isProbe(const Call& call) {
  if (!call.earlierFault.empty()) return false;
  if (const Backend* plan = planOf(call); isSearchStep(call) || (plan && plan->isOnTrial)) return true;
  switch (call.function->purpose) {
    case Purpose::Manage: return call.function->isLtMatmul();  // its callers try one algorithm after another
    case Purpose::Compute: return call.function->api == Api::Cublas && call.outcome() == Outcome::NotSupported;
    default: return call.outcome() == Outcome::NotSupported;
  }
}

Checker::Checker(Tally& tally, SiteNamer nameSite, bool keepsRecipes)
    : tally_(tally), changes_(objects_, keepsRecipes), nameSite_(std::move(nameSite)) {
  plans_.reserve(apiTable().size());
  for (const Function& function : apiTable()) {
    Plan& plan = plans_.emplace_back();
    plan.recording = History::recordingFor(function);
    plan.usesDropout = drawsRandomNumbers(function);
    plan.occupiesHandle = occupiesHandle(function);
    for (const Check& check : catalog().checks) {
      if (check.appliesTo && !check.appliesTo(function)) continue;
      plan.checks[static_cast<size_t>(check.stage)].push_back(check.run);
      if (!std::holds_alternative<Check::OnSettings>(check.run)) plan.stagesOfEveryCall |= bitOf(check.stage);
    }
  }
}

void Checker::bindDropout(OwnedCall& call) { call.dropout = call.hold(dropoutUsedBy(call, objects_)); }

bool Checker::followsFailedStart(const Call& call) const {
  if (!anyStartFailed_.load(std::memory_order_relaxed)) return false;
  const Function& function = *call.function;
  if (installationFailed_ && function.api == Api::Cudnn) return true;
  return function.handle && !call[*function.handle].object && handleCreationFailed_[static_cast<size_t>(function.api)];
}

[[gnu::always_inline]] inline void Checker::enterObjects(CheckedCall& checked, OtherCalls& others) {
  const Call& call = checked.call;
  const Handle* handle = call.get<Handle>(call.params().front());
  const bool keepsStream =
      handle && call.function->update == updates::stream && call.arguments[1].bits == handle->stream;
  if (handle && handle->occupancy && !keepsStream)
    others.onHandle = (checked.progress.handle = handle->occupancy)->enter({call.thread, call.site, call.function});
  if (call.function->step != Step::Run || !checked.progress.verdict->runsPlan) return;
  const uint64_t plan = call.arguments[1].object->serial;
  if (const Occupant other =
          (checked.progress.plan = &planOccupancies_.of(plan))->enter({call.thread, call.site, call.function, plan});
      other.plan == plan)
    others.onPlan = other;
}

/// The checks on settings are left out once they have all been quiet for these settings. After any finding they run
/// again, since one may word its own by those before it.
[[gnu::always_inline]] inline void Checker::runChecks(Stage stage, CheckedCall& checked, const OtherCalls& others,
                                                      Findings& out) {
  const Plan& plan = plans_[checked.call.function->id];
  uint8_t& quietStages = checked.progress.verdict->quietStages;
  const bool wereQuiet = (quietStages & bitOf(stage)) != 0 && !out.followsError;
  if (wereQuiet && out.all().empty() && (plan.stagesOfEveryCall & bitOf(stage)) == 0) return;
  for (const CheckFunction& check : plan.checks[static_cast<size_t>(stage)])
    if (!wereQuiet || !std::holds_alternative<Check::OnSettings>(check) || !out.all().empty())
      run(check, checked.call, others, out);
  if (!wereQuiet && out.all().empty() && !out.followsError) quietStages |= bitOf(stage);
}

void Checker::before(CheckedCall& checked) {
  const Call& call = checked.call;
  tally_.add(call.thread, countsOf(call, *checked.progress.verdict));
  OtherCalls others{history_};
  if (plans_[call.function->id].occupiesHandle) enterObjects(checked, others);

  Findings out(call, &nameSite_, &advised_);
  if (call.installation) checkInstallation(call, out);
  if (!followsFailedStart(call)) runChecks(Stage::Before, checked, others, out);
  if (!out.all().empty() || deep_.isOn()) keepEarlyFindings(checked, out);
  if (call.function->destroys) changes_.recordDestruction(call, *checked.progress.verdict);
}

void Checker::keepEarlyFindings(CheckedCall& checked, Findings& out) {
  Progress& progress = checked.progress;
  for (const Finding& finding : out.all()) {
    if (finding.severity != Severity::Error) continue;
    progress.drewError = true;
    progress.refusalIsExplained |= findRule(finding.rule)->reaction != Reaction::CannotSee;
  }
  if (deep_.isOn() && !followsFailedStart(checked.call)) deep_.before(checked.call, checked.uses(), out);
  // Work on a destroyed stream may fail in any way, which is no news.
  progress.drewError |=
      std::any_of(out.all().begin(), out.all().end(), [](const Finding& f) { return f.rule == "stream-destroyed"; });
  checked.add(out.all());
}

bool Checker::needsExplaining(const CheckedCall& checked) const {
  const Call& call = checked.call;
  if (call.skipped || checked.progress.refusalIsExplained || followsFailedStart(call) ||
      (deep_.hasFaulted() && call.function->handle))
    return false;
  const bool followsFault = kernelMayHaveFaulted_ && !call.earlierFault.empty();
  if ((checked.progress.drewError || followsFault) && !objectsToArguments(call)) return false;
  if (call.function->isBackend() && (followsEarlierMistake(call) || Settings(call).isWarmUp())) return false;
  return std::none_of(call.params().begin(), call.params().end(), [&](const Param& param) {
    const Object* object = call[param].object;
    return object && object->state() == ObjectState::Spoiled && param.use != ObjectUse::Set &&
           param.use != ObjectUse::Fill;
  });
}

void Checker::findCause(const CheckedCall& checked, Stage stage, Findings& out) const {
  const Call& call = checked.call;
  for (const CheckFunction& check : plans_[call.function->id].checks[static_cast<size_t>(stage)]) {
    if (!out.all().empty()) return;
    run(check, call, {history_, checked.progress.verdict->convolution}, out);
    if (stage == Stage::Suspected)
      std::erase_if(out.all(), [&](const Finding& finding) { return !fitsRemedy(finding, call.remedy); });
  }
}

bool Checker::isUnexplained(const CheckedCall& checked) const {
  const Call& call = checked.call;
  // A plan's kernel that cannot be launched is as good as refused.
  const bool mayBeRefused = call.function->isBackend() ? call.function->step == Step::Run && call.graph &&
                                                             !call.has(arg::graph) && call.earlierFault.empty()
                                                       : call.isRefused();
  if (!mayBeRefused || !needsExplaining(checked)) return false;
  Findings out(call);
  checkInstallation(call, out);
  findCause(checked, Stage::Refused, out);
  return out.all().empty();
}

void Checker::explainFailure(const CheckedCall& checked, Findings& out) const {
  const Call& call = checked.call;
  if (call.earlierFault.empty()) checkInstallation(call, out);
  if (objectsToArguments(call)) {
    findCause(checked, Stage::Refused, out);
    findCause(checked, Stage::Suspected, out);
  }
  // In the graph API, a certain cause is a mistake even in a call that may fail.
  const bool isExpected = isProbe(call) && !(call.function->isBackend() && !out.all().empty());
  if (out.all().empty() && !isSearchStep(call)) reportFailure(call, out);
  // An error that cuDNN cannot see may yet have reached it, as a scalar of the wrong type does.
  if (checked.progress.drewError) std::erase_if(out.all(), isCatchAll);
  for (Finding& finding : out.all()) {
    if (!call.reason.empty())
      finding.details.push_back(fmt::format("cuDNN's reason for {}: {}", call.statusName(), call.reason));
    else if (finding.message.find(call.statusName()) == std::string::npos)
      finding.details.push_back(fmt::format("{} returned {}.", call.library(), call.statusName()));
    if (finding.cause == 0 && !isExpected) finding.cause = causeOfRefusal(call, finding);
    if (call.remedy) addRemedy(finding, *call.remedy, isCatchAll(finding));
    if (isExpected) markAsProbe(finding);
  }
}

void Checker::afterFailure(const CheckedCall& checked, Findings& out) {
  const Call& call = checked.call;
  if (needsExplaining(checked)) explainFailure(checked, out);
  if (call.outcome() == Outcome::ExecutionFailed && !isProbe(call)) kernelMayHaveFaulted_ = true;
  if (call.installation && checked.progress.drewError) anyStartFailed_ = installationFailed_ = true;
  if (call.function->createsHandle)
    anyStartFailed_ = handleCreationFailed_[static_cast<size_t>(call.function->api)] = true;
}

void Checker::after(CheckedCall& checked) {
  const Call& call = checked.call;
  const Function& function = *call.function;
  const Progress& progress = checked.progress;
  Verdict& verdict = *progress.verdict;
  if (progress.handle) progress.handle->leave(call.thread);
  if (progress.plan) progress.plan->leave(call.thread);

  Findings out(call, &nameSite_, &advised_);
  out.followsError = progress.drewError;
  if (call.failed()) [[unlikely]] {
    afterFailure(checked, out);
  } else {
    if (!progress.refusalIsExplained) runChecks(Stage::Accepted, checked, {history_, verdict.convolution}, out);
    if (function.launchesWork()) {
      if (progress.drewError) kernelMayHaveFaulted_ = true;
      searches_.noteWork();
    }
  }
  if (!function.changed.empty() || function.isBackend()) changes_.recordReturn(call, verdict, progress.drewError);
  if (const History::Recording recording = plans_[function.id].recording) (history_.*recording)(call, verdict);
  if (deep_.isOn()) deep_.after(call, checked.uses(), out);
  if (call.graph && function.purpose == Purpose::BackendBuild && !progress.drewError &&
      (out.all().empty() || !call.failed()))
    searches_.record(call);
  if (verdict.runsPlanOnTrial && call.graph && (!call.failed() || std::ranges::any_of(out.all(), isRefusedQuery)))
    searches_.recordTrial(call);
  if (!out.all().empty()) checked.add(out.all());
}

std::vector<Finding> Checker::provisional() const { return reportFailedSearches(searches_.failed(), std::nullopt, {}); }

std::vector<Finding> Checker::finish(int exitStatus, const SiteNamer& moduleOf) {
  return reportFailedSearches(searches_.failed(), exitStatus, moduleOf);
}

std::vector<Finding> Checker::leaks() {
  std::vector<Finding> findings = noteLeaks(objects_);
  for (Finding& leak : deep_.finish()) findings.push_back(std::move(leak));
  return findings;
}

}  // namespace cudnncheck
