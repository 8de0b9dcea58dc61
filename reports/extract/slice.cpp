#include "reports/extract/slice.h"

#include "checker/history.h"
#include "checker/model/graph/building.h"
#include "checker/model/graph/graph.h"
#include "checker/model/hash.h"

namespace cudnncheck::extract {
namespace {

constexpr size_t longestChain = 256, mostRemembered = 65536;

bool changesObject(const Call& call, const Param& param) {
  return param.use != ObjectUse::Read && param.use != ObjectUse::Inspect && call.function->step != Step::Get;
}

void remember(std::unordered_map<uint64_t, SlicedRef>& steps, uint64_t key, const SlicedRef& step) {
  if (steps.size() == mostRemembered) steps.clear();
  if (key != 0) steps[key] = step;
}

void needIfKnown(SlicedCall& step, const std::unordered_map<uint64_t, SlicedRef>& steps, uint64_t key) {
  if (const auto found = steps.find(key); found != steps.end()) step.needs.push_back(found->second);
}

bool hasPasses(const Function& function) {
  return function.purpose == Purpose::Compute && !function.has(arg::convDesc);
}

}  // namespace

bool Slicer::isGuilty(const Call& call) const {
  if (finding_.call != 0) return call.number == finding_.call;
  // A search for a plan has failed only in hindsight. Its last attempt stands for it.
  const bool findsNothing = call.function->step == Step::Get && attributeOf(call) == Attribute::HeuristicsResults &&
                            call[arg::elementCount].holdsOnly(0);
  return call.graph && call.graph->builtAt == finding_.site &&
         (isSearchStep(call) || call.function->step == Step::Run) && (call.failed() || findsNothing);
}

std::optional<int64_t> Slicer::blankKindOf(const Call& call) const {
  std::optional<int64_t> kind;
  if (call.function->step != Step::Get) return kind;
  for (const Operand& operand : call.operands) {
    const auto found = objects_.find(operand.bits);
    if (found == objects_.end() || !found->second.changes.empty() ||
        found->second.creator->call.function->step != Step::Create)
      return std::nullopt;
    const int64_t own = found->second.creator->call.integer(arg::descriptorType);
    if (kind.value_or(own) != own) return std::nullopt;
    kind = own;
  }
  return kind;
}

void Slicer::needObjects(SlicedCall& step, bool isGuilty) const {
  const Call& call = step.call;
  const auto need = [&](uint64_t address, bool asItIs) {
    const auto found = objects_.find(address);
    if (found == objects_.end()) return;
    const Tracked& object = found->second;
    step.objects[address] = object.id;
    step.needs.push_back(object.creator);
    for (const auto& [key, change] : object.changes)
      if (asItIs) step.needs.push_back(change);
    for (const auto& [key, question] : object.questions)
      if (isGuilty && finding_.rule == "rnn-weights-stale") step.needs.push_back(question);
  };
  for (const Param& param : call.params()) {
    if (param.role == Role::Object) need(call[param].bits, isGuilty || !changesObject(call, param));
    if (param.listsSteps())
      for (const int64_t address : call[param].values) need(static_cast<uint64_t>(address), true);
    if (param.role == Role::NewObject && !call[param].values.empty())
      step.objects[static_cast<uint64_t>(call[param].values.front())] = {step.order, -1};
  }
  if (call.function->purpose != Purpose::BackendBuild) return;
  step.blankKind = blankKindOf(call);
  for (int64_t place = 0; const Operand& operand : call.operands)
    if (step.blankKind)
      step.objects[operand.bits] = {step.order, place++};
    else
      need(operand.bits, true);
}

void Slicer::needHistory(SlicedCall& step, bool isGuilty, const History& history) const {
  const Call& call = step.call;
  if (hasPasses(*call.function) && call.function->isBackward())
    for (const Name name : {arg::reserveSpace, arg::savedMean, arg::savedInvVariance, arg::y}) {
      if (call.has(name)) needIfKnown(step, forwardPasses_, call[name].bits);
      if (call.has(name) && call.function->pass == Pass::BackwardWeights)
        needIfKnown(step, dataPasses_, call[name].bits);
    }
  if (isGuilty && finding_.rule == "space-too-small")
    for (const Param& size : call.params())
      if (size.query) needIfKnown(step, sizeQueries_, mixed(size.query->id, call[size].bits));
  if (isGuilty && finding_.rule == "algorithm-chosen-elsewhere")
    if (const PastCall search = history.algorithmSearch(call, convolutionKey(call)).call)
      needIfKnown(step, searches_, search->number);
}

void Slicer::trackObjects(const SlicedRef& step) {
  const Call& call = step->call;
  const auto change = [&](uint64_t address) {
    const auto found = objects_.find(address);
    // Another thread may have been given the address while this call was destroying it.
    if (found == objects_.end() || found->second.creator->call.number > call.number) return;
    found->second.changes[{call.function->id, call.has(arg::attributeName) ? call.integer(arg::attributeName) : 0,
                           call.failed()}] = step;
  };
  for (const auto& [address, id] : step->objects)
    if (id.first == step->order) objects_[address] = {id, step};
  for (const Param& param : call.function->objects)
    if (param.role == Role::Object && changesObject(call, param)) change(call[param].bits);
  if (call.function->step == Step::Get && !step->blankKind)
    for (const Operand& operand : call.operands) change(operand.bits);
  if (call.has(arg::rnnDesc) && call.has(arg::weightSpaceSize) && !call.function->launchesWork())
    if (const auto network = objects_.find(call[arg::rnnDesc].bits); network != objects_.end())
      network->second.questions[call.function->id] = step;
}

void Slicer::trackHistory(const SlicedRef& step) {
  const Call& call = step->call;
  if (call.has(arg::perfResults)) remember(searches_, call.number, step);
  if (call.function->purpose == Purpose::Query)
    for (const Param& answer : call.function->results)
      if (!call[answer].values.empty())
        remember(sizeQueries_, mixed(call.function->id, call[answer].values.front()), step);
  if (!hasPasses(*call.function)) return;
  if (call.function->pass == Pass::Backward && call.has(arg::reserveSpace))
    remember(dataPasses_, call[arg::reserveSpace].bits, step);
  if (!call.function->isForward()) return;
  for (const Param& param : call.function->deviceData)
    if (param.writes() || &param == call.function->find(arg::estimatedMean)) {
      remember(forwardPasses_, call[param].bits, step);
      dataPasses_.erase(call[param].bits);
    }
}

void Slicer::see(const Call& call, const History& history) {
  if (guilty_ && finding_.call != 0) return;
  const auto step = std::make_shared<SlicedCall>(SlicedCall{OwnedCall(call), ++seen_});
  const bool guilty = isGuilty(call);
  needObjects(*step, guilty);
  needHistory(*step, guilty, history);
  for (const SlicedRef& needed : step->needs) step->depth = std::max(step->depth, needed->depth + 1);
  if (step->depth > longestChain) step->needs.clear();
  if (guilty) guilty_ = step;
  trackObjects(step);
  trackHistory(step);
}

std::vector<SlicedRef> Slicer::slice() const {
  if (!guilty_) throw CannotRebuild("no single call of cuDNN or cuBLAS drew it");
  if (guilty_->depth > longestChain) throw CannotRebuild("its descriptors derive from each other over too many calls");
  std::map<size_t, SlicedRef> byOrder;
  for (std::vector<SlicedRef> open{guilty_}; !open.empty();) {
    const SlicedRef step = std::move(open.back());
    open.pop_back();
    if (byOrder.emplace(step->order, step).second) open.insert(open.end(), step->needs.begin(), step->needs.end());
  }
  std::vector<SlicedRef> steps;
  for (const auto& [order, step] : byOrder) steps.push_back(step);
  // Or an object that is made later could get the address of one that is gone.
  std::stable_partition(steps.begin(), steps.end() - 1, [](const SlicedRef& step) {
    return step->call.params().empty() || step->call.params().front().use != ObjectUse::Destroy;
  });
  return steps;
}

}  // namespace cudnncheck::extract
