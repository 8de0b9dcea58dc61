#include "checker/checker.h"

#include "checker/api/table.h"
#include "checker/model/extent.h"
#include "checker/model/occupancy.h"
#include "checker/rules/catalog.h"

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

Counts countsOf(const Call& call) {
  Counts counts{.calls = 1, .backendCalls = call.function->isBackend() ? 1U : 0U};
  for (const Param& param : call.params()) {
    const Argument& argument = call[param];
    if (param.role != Role::DeviceData || !argument.used || argument.bits == 0 || argument.bytes == 0) continue;
    ++counts.pointers;
    if (argument.memory.room >= 0) ++counts.boundedPointers;
  }
  return counts;
}

bool lacksHandle(const Call& call) {
  const Param* handle = call.function->find("handle");
  return handle && handle->role == Role::Object && !call[*handle].object;
}

}  // namespace

Checker::Checker(Tally& tally, SiteNamer nameSite) : tally_(tally), nameSite_(std::move(nameSite)) {
  for (const Function& function : apiTable()) {
    std::vector<const Check*>& checks = checksByFunction_.emplace_back();
    for (const Check& check : catalog().checks)
      if (!check.appliesTo || check.appliesTo(function)) checks.push_back(&check);
  }
}

void Checker::bind(Call& call) {
  for (const Param& param : call.params())
    if ((param.role == Role::Object || param.use == ObjectUse::Fill) && call[param].bits != 0)
      call[param].object = objects_.find(call[param].bits);
  for (const Param& param : call.params()) {
    if (param.usedIf) call[param].used = param.usedIf(call);
    if (param.pointsToMemory()) call[param].bytes = bytesOf(call, param);
  }
}

void Checker::run(Stage stage, const Call& call, Findings& out) const {
  for (const Check* check : checksByFunction_[call.function->id])
    if (check->stage == stage && (stage != Stage::LastResort || out.all().empty())) check->run(call, out);
}

std::vector<Finding> Checker::before(Call& call) {
  tally_.add(call.thread, countsOf(call));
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
    return object && object->state == ObjectState::Spoiled && param.use != ObjectUse::Set;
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
