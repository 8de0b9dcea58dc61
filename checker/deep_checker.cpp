#include "checker/deep_checker.h"

#include "checker/rules/deep/deep_rules.h"

namespace cudnncheck {
namespace {

bool isError(const Finding& finding) { return finding.severity == Severity::Error; }

}  // namespace

bool DeepChecker::mayWaitFor(const Call& call) {
  const std::lock_guard lock(mutex_);
  const uint64_t stream = streamOf(call);
  return state_ && stream != 0 && !state_->hasFaulted && !state_->ordering.isAnyCapturing() &&
         !state_->ordering.destroyedAt(stream);
}

bool DeepChecker::hasPendingKernels() {
  const std::lock_guard lock(mutex_);
  return state_ && !state_->pendingKernels.empty();
}

std::vector<Finding> DeepChecker::observe(const Event& event) {
  std::vector<Finding> findings;
  const std::lock_guard lock(mutex_);
  if (event.kind == EventKind::Start) state_ = std::make_unique<DeviceState>();
  if (event.kind == EventKind::Stop) state_.reset();
  isOn_ = state_ != nullptr;
  if (!state_ || state_->hasFaulted) return findings;
  if (event.kind == EventKind::Launch) findings = checkLaunch(event, *state_);
  if (event.kind == EventKind::LaunchGraph) findings = checkGraphLaunch(event, *state_);
  if (event.kind == EventKind::EndScan) return endScan(event);
  if (event.kind == EventKind::Fault) {
    if (event.stream != 0) state_->stopAtLateCall(event.stream);
    hasFaulted_ = state_->expectsFault() || !state_->pendingKernels.empty();
    if (hasFaulted_ && !state_->expectsFault()) findings.push_back(reportFault(event, *state_, nameSite_));
  }
  const bool mayFault = event.kind != EventKind::Fault && !findings.empty();
  if (const auto race = state_->apply(event)) findings.push_back(reportRace(*race, nameSite_));
  if (mayFault) state_->suspect(event.stream);
  return findings;
}

std::vector<Finding> DeepChecker::endScan(const Event& event) {
  const LateCall& late = state_->late;
  if (!late.call) return {};
  OwnedCall& call = *late.call;
  for (const PlacedScan& scan : event.scans) call.add(scan);
  Findings out(call, &nameSite_);
  out.all() = late.findings;
  const bool hasMadeNonFinite = std::exchange(state_->hasMadeNonFinite, late.followsNonFinite);
  checkOutputsAreFinite(call, usesOf(call), *state_, out);
  state_->hasMadeNonFinite |= hasMadeNonFinite;
  std::vector<Finding> findings(out.all().begin() + std::ssize(late.findings), out.all().end());
  for (Finding& finding : findings) {
    finding.path = event.site;
    finding.call = call.number;
    illustrate(call, finding);
  }
  return findings;
}

PastCall DeepChecker::lateCallOf(const Finding& finding) {
  const std::lock_guard lock(mutex_);
  const PastCall call = state_ ? state_->late.call : nullptr;
  return call && isFirstNonFinite(finding) && finding.site == call->site ? call : nullptr;
}

void DeepChecker::before(const Call& call, std::span<const BufferUse> uses, Findings& out) {
  const std::lock_guard lock(mutex_);
  if (!state_ || state_->hasFaulted) return;
  if (call.function->launchesWork()) {
    checkStreamIsAlive(call, *state_, out);
    const bool runsNow = state_->ordering.captureOf(streamOf(call)) == 0 && !call.has(arg::graph);
    if (runsNow) checkInputsWereWritten(call, uses, *state_, out);
    if (runsNow && out.all().empty()) checkSavedBuffers(call, uses, *state_, out);
    if (out.all().empty()) checkIndices(call, out);
    const bool mayFault = std::any_of(out.all().begin(), out.all().end(), isError);
    if (const auto race = state_->enqueue(call, uses)) out.all().push_back(reportRace(*race, nameSite_));
    if (mayFault) state_->suspect(streamOf(call));
    if (runsNow && state_->pendingKernels.empty())
      state_->pendingKernels.push_back({std::string(call.function->name), streamOf(call), call.site});
  }
  addOrigins(call, *state_, out.all());
  state_->hasMadeNonFinite |= std::any_of(out.all().begin(), out.all().end(), isError);  // what follows is no news
}

void DeepChecker::after(const Call& call, std::span<const BufferUse> uses, Findings& out) {
  const std::lock_guard lock(mutex_);
  if (!state_ || state_->hasFaulted) return;
  const bool destroysHandle = call.function->handle && call.function->handle->use == ObjectUse::Destroy;
  if (destroysHandle) state_->apply({EventKind::AwaitAll});
  if (!call.function->launchesWork() && uses.empty()) return;
  state_->hasMadeNonFinite |= call.failed() && call.function->purpose == Purpose::Compute;
  if (!call.failed()) checkOutputsAreFinite(call, uses, *state_, out);
  state_->complete(call, uses);
  if (LateCall& late = state_->late; late.thread == call.thread && !late.call) {
    late.call = std::make_shared<OwnedCall>(call);
    late.findings = out.all();
  }
}

std::vector<Finding> DeepChecker::finish() {
  const std::lock_guard lock(mutex_);
  return state_ && !state_->hasFaulted ? noteMemoryLeaks(*state_) : std::vector<Finding>();
}

}  // namespace cudnncheck
