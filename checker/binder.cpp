#include "checker/binder.h"

#include "checker/model/extent.h"
#include "checker/model/graph/building.h"
#include "checker/model/graph/execution.h"
#include "checker/model/rnn.h"

namespace cudnncheck {
namespace {

/// One descriptor that stands for cuDNN 8's array of them, or the first in it that is unusable.
ObjectRef findSteps(Values addresses, ObjectStore& objects) {
  std::vector<Tensor> steps;
  Object whole;
  for (const int64_t address : addresses) {
    ObjectRef step = objects.find(static_cast<uint64_t>(address));
    const Tensor* tensor = step && step->kind() == ObjectKind::Tensor ? step->get<Tensor>() : nullptr;
    if (!tensor) return step && step->state() != ObjectState::Set ? step : nullptr;
    steps.push_back(*tensor);
    whole.changedAt = step->changedAt;
  }
  if (steps.empty()) return nullptr;
  return objectWith({ObjectKind::RnnData, ObjectState::Set, sequencesOfSteps(steps)}, whole);
}

/// A replay has one cache for all threads.
uint64_t callerOf(const Call& call) { return mixed(call.site, call.thread); }

/// Whether its key covers all that its checks read, and another call is likely to have that key.
bool isWorthKeeping(const Call& call) {
  if (call.capturing) return false;
  for (const Param& param : call.function->objects)
    if (const Object* object = call[param].object;
        param.listsSteps() || (object && object->value->isUnique && call.function->step != Step::Run))
      return false;
  if (call.function->purpose != Purpose::BackendBuild) return true;
  return !call.graph && call.operands.empty() &&
         !(call.has(arg::attributeType) && attributeTypeOf(call) == AttributeType::Char);
}

/// Derives everything anew, and keeps it.
[[gnu::noinline]] Verdict& newVerdict(OwnedCall& call, ObjectStore& objects, VerdictCache& cache) {
  const auto verdict = std::make_shared<Verdict>();
  call.hold(verdict);
  for (const Param& param : call.function->objects) {
    Argument& argument = call[param];
    if (argument.bits == 0) continue;
    argument.object = call.hold(param.listsSteps() ? findSteps(argument.values, objects) : objects.find(argument.bits));
    if (!argument.object) continue;
    verdict->params[param.index].value = argument.object->value;
    verdict->held.push_back(argument.object->value->shared_from_this());
  }
  deriveExtents(call);
  verdict->scalarType = call.scalarType;
  for (const Param& param : call.params()) {
    verdict->params[param.index].bytes = call[param].bytes;
    if (!call[param].used) verdict->unusedArguments |= uint64_t{1} << param.index;
  }
  if (call.function->step == Step::Run) {
    verdict->graph = planOf(call) ? planOf(call)->graph.get() : nullptr;
    forEachOperand(call, [&](const TensorUse& use, bool used, int64_t bytes) {
      verdict->operands.push_back({use, used, bytes});
    });
    verdict->runsPlan = planOf(call) != nullptr;
    verdict->runsPlanOnTrial = planOf(call) && planOf(call)->isOnTrial;
    verdict->runsLoadedPlan = planOf(call) && planOf(call)->isLoaded;
    verdict->knowsAllTensors = verdict->graph && verdict->graph->isUnderstood && !verdict->operands.empty();
  }
  if (call.function->purpose == Purpose::BackendBuild) {
    const BackendKind kind = targetOf(call) ? targetOf(call)->kind : BackendKind::None;
    verdict->finalizesGraphOrPlan =
        call.function->step == Step::Finalize && (kind == BackendKind::Graph || kind == BackendKind::Plan);
    bindDescriptor(call);
    verdict->graph = call.graph;
    for (Operand& operand : call.operands) operand.object = call.hold(objects.find(operand.bits));
  }
  if (call.has(arg::convDesc) && call.function->handle) verdict->convolution = convolutionKey(call);
  if (call.function->launchesWork())
    verdict->configuration =
        verdict->graph ? mixed(verdict->graph->fingerprint, call.function->id) : configurationKey(call);
  // Another thread may have changed an object since it was identified, so the key is taken again.
  const auto valueOf = [&](size_t index) {
    return verdict->params[index].value ? verdict->params[index].value->id : 0;
  };
  verdict->isKept = isWorthKeeping(call) && cache.add(settingsKey(call, callerOf(call), valueOf), verdict);
  return *verdict;
}

/// Gives an argument its object, all but the value, and returns the value's id. 0 if the model lacks it.
ValueId identify(Argument& argument, OwnedCall& call, ObjectStore& objects) {
  ValueId id = 0;
  argument.object = nullptr;
  objects.identify(argument.bits, [&](ValueId value, const Object& found) {
    Object& object = call.make<Object>(1).front() = found;
    if (!found.addresses.empty()) object.addresses = call.copy(found.addresses);
    argument.object = &object;
    id = value;
  });
  return id;
}

void bindPack(OwnedCall& call, const Verdict& verdict) {
  call.resizeOperands(verdict.operands.size());
  const Object* pack = call.arguments[2].object;
  for (size_t place = 0; place < call.operands.size(); ++place) {
    Operand& operand = call.operands[place];
    static_cast<TensorUse&>(operand) = verdict.operands[place].use;
    operand.used = verdict.operands[place].used;
    operand.bytes = verdict.operands[place].bytes;
    operand.bits = pack->address(place + 1 == call.operands.size() ? 0 : place + 1);
  }
}

}  // namespace

Verdict& bind(OwnedCall& call, ObjectStore& objects, VerdictCache& cache) {
  const Function& function = *call.function;
  const uint64_t key =
      settingsKey(call, callerOf(call), [&](size_t index) { return identify(call.arguments[index], call, objects); });
  Verdict* verdict = call.capturing ? nullptr : cache.find(key);
  if (verdict) [[likely]] {
    for (const size_t index : function.objects.places())
      if (const Object* object = call.arguments[index].object)
        const_cast<Object*>(object)->value = verdict->params[index].value;
    for (const size_t index : function.memory.places()) call.arguments[index].bytes = verdict->params[index].bytes;
    if (verdict->unusedArguments != 0 || function.bindsTwice)
      for (size_t index = 0; index < call.arguments.size(); ++index)
        call.arguments[index].used = (verdict->unusedArguments >> index & 1) == 0;
    call.scalarType = verdict->scalarType;
    if (function.step != Step::Run) call.operands = {};
  } else {
    verdict = &newVerdict(call, objects, cache);
  }
  call.graph = verdict->graph;
  if (function.step == Step::Run) bindPack(call, *verdict);
  return *verdict;
}

void deriveExtents(Call& call) {
  for (const Param& param : call.params()) {
    if (param.usedIf) call[param].used = param.usedIf(call);
    if (param.pointsToMemory()) call[param].bytes = bytesOf(call, param);
  }
  if (!call.function->scalars.empty())
    call.scalarType = scalarType(call, call.function->scalars.front()).value_or(DataType::Untyped);
}

ObjectRef dropoutUsedBy(const Call& call, ObjectStore& objects) {
  const auto active = [](ObjectRef object) {
    const Dropout* dropout = object ? object->get<Dropout>() : nullptr;
    return dropout && dropout->probability > 0 && dropout->states != 0 ? std::move(object) : nullptr;
  };
  const Object* owner = call.arguments[1].object;
  if (const auto* rnn = call.get<Rnn>(arg::rnnDesc))
    return rnn->layers > 1 && !isInference(call) ? active(objects.find(owner->address(0))) : nullptr;
  if (!call.get<Attention>(arg::attnDesc)) return active(keep(owner));
  if (call[arg::reserveSpace].bits == 0) return nullptr;
  const ObjectRef first = active(objects.find(owner->address(0)));
  return first ? first : active(objects.find(owner->address(1)));
}

}  // namespace cudnncheck
