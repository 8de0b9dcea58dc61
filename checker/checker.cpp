#include "checker/checker.h"

#include "checker/api/table.h"
#include "checker/model/extent.h"
#include "checker/model/occupancy.h"

namespace cudnncheck {
namespace {

bool isProbe(const Call& call) {
  switch (call.function->purpose) {
    case Purpose::BackendProbe: return true;
    case Purpose::Query:
    case Purpose::Search:
    case Purpose::BackendBuild:
    case Purpose::BackendRun: return call.outcome() == Outcome::NotSupported;
    default: return false;
  }
}

Counts pointerCounts(const Call& call) {
  Counts counts;
  for (const Param& param : call.function->deviceData) {
    const Argument& argument = call[param];
    if (!argument.used || argument.bits == 0 || argument.bytes == 0) continue;
    ++counts.pointers;
    if (argument.memory.room >= 0) ++counts.boundedPointers;
  }
  return counts;
}

bool lacksHandle(const Call& call) { return call.function->handle && !call[*call.function->handle].object; }

}  // namespace

Checker::Checker(Tally& tally, SiteNamer nameSite) : tally_(tally), nameSite_(std::move(nameSite)) {
  for (const Function& function : apiTable()) {
    auto& checks = checks_.emplace_back();
    for (const Check& check : catalog().checks)
      if (!check.appliesTo || check.appliesTo(function)) checks[static_cast<size_t>(check.stage)].push_back(check.run);
  }
}

void Checker::count(const Function& function, uint32_t thread) {
  tally_.add(thread, {.calls = 1, .backendCalls = function.isBackend() ? 1U : 0U});
}

void Checker::bind(Call& call) {
  for (const Param& param : call.function->objects)
    if (call[param].bits != 0) call[param].object = objects_.find(call[param].bits);
  for (const Param& param : call.params()) {
    if (param.usedIf) call[param].used = param.usedIf(call);
    if (param.pointsToMemory()) call[param].bytes = bytesOf(call, param);
  }
}

void Checker::run(Stage stage, const Call& call, Findings& out) const {
  for (const auto check : checks_[call.function->id][static_cast<size_t>(stage)])
    if (stage != Stage::LastResort || out.all().empty()) check(call, out);
}

std::vector<Finding> Checker::before(Call& call) {
  count(*call.function, call.thread);
  tally_.add(call.thread, pointerCounts(call));
  enterHandle(call);
  Findings out(call, nameSite_);
  if (!handleCreationFailed_ || !lacksHandle(call)) run(Stage::Before, call, out);
  call.drewError = out.hasError();
  objects_.recordDestruction(call);
  return std::move(out.all());
}

bool Checker::followsFromEarlierError(const Call& call) const {
  if (handleCreationFailed_ && lacksHandle(call)) return true;
  if (kernelMayHaveFaulted_ && call.outcome() != Outcome::BadParam && call.outcome() != Outcome::NotSupported)
    return true;
  return std::any_of(call.params().begin(), call.params().end(), [&](const Param& param) {
    const ObjectRef& object = call[param].object;
    return object && object->state == ObjectState::Spoiled && param.use != ObjectUse::Set &&
           param.use != ObjectUse::Fill;
  });
}

void Checker::explainFailure(const Call& call, Findings& out) const {
  if (isProbe(call)) {
    run(Stage::Probed, call, out);
  } else {
    run(Stage::Refused, call, out);
    run(Stage::LastResort, call, out);
  }
  for (Finding& finding : out.all()) {
    if (!call.reason.empty())
      finding.details.push_back(fmt::format("cuDNN's reason for {}: {}", call.statusName(), call.reason));
    else if (finding.message.find(call.statusName()) == std::string::npos)
      finding.details.push_back(fmt::format("cuDNN returned {}.", call.statusName()));
  }
}

std::vector<Finding> Checker::after(const Call& call) {
  leaveHandle(call);
  objects_.recordReturn(call);
  if (!call.failed()) {
    if (call.drewError && call.function->launchesWork()) kernelMayHaveFaulted_ = true;
    return {};
  }
  Findings out(call, nameSite_);
  if (!call.drewError && !followsFromEarlierError(call)) explainFailure(call, out);
  if (call.outcome() == Outcome::ExecutionFailed && !isProbe(call)) kernelMayHaveFaulted_ = true;
  if (call.function->name == "cudnnCreate") handleCreationFailed_ = true;
  return std::move(out.all());
}

}  // namespace cudnncheck
