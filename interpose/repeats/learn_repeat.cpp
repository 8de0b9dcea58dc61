// Which calls a RepeatCache keeps: those that drew nothing, and whose key and effect say all that there is to them.
#include "checker/model/graph/execution.h"
#include "interpose/frameworks/pytorch_tensors.h"
#include "interpose/repeats/outcome.h"
#include "interpose/repeats/repeat_cache.h"

namespace cudnncheck {
namespace {

/// Whether a fact came from beyond the arguments, in a way that would have to be asked again.
bool hasFactsOutsideKey(const Call& call) {
  const auto attribute = static_cast<Attribute>(call.function->step == Step::Set ? call.arguments[1].bits : 0);
  return call.installation || attribute == Attribute::OverridingShapes || attribute == Attribute::OverridingStrides ||
         (!call.function->launchesWork() && !call.function->deviceData.empty()) ||
         (call.function->step == Step::Run && hasStandInPointers(call));
}

/// As `CallKey::values` would be, had no other thread changed an object since the key was read.
uint64_t valuesOf(const KeyLayout& layout, const Call& call) {
  uint64_t values = 0;
  for (const size_t place : CallKey::placesIn(layout.objects))
    values = mixed(values, call.arguments[place].object ? call.arguments[place].object->value->id : 0);
  return values;
}

/// A pack has its workspace first, and a call has it last.
size_t placeInPack(const Call& call, const Operand& operand) {
  return static_cast<size_t>(&operand - call.operands.data() + 1) % call.operands.size();
}

/// If not, it takes the size of its block to tell whether it overruns.
bool staysInsideItsTensor(const Argument& buffer) {
  return std::ranges::any_of(buffer.tensors,
                             [&](const FrameworkTensor& tensor) { return tensor.layout.spanBytes() >= buffer.bytes; });
}

}  // namespace

bool RepeatCache::isWorthLearning(const CheckedCall& checked) const {
  const Call& call = checked.call;
  const Verdict& verdict = *checked.progress.verdict;
  return key_.key != 0 && verdict.isKept && checked.findings.empty() && !call.failed() && !hasFactsOutsideKey(call) &&
         !verdict.finalizesGraphOrPlan && !verdict.runsPlanOnTrial && checker_.hasRunEveryCheck(checked);
}

bool RepeatCache::learnEffect(const CheckedCall& checked, Repeat& repeat) {
  const Call& call = checked.call;
  const Function& function = *call.function;
  if (keepsAddressesOfObjects(function)) return false;
  for (const Param& param : function.params) {
    if (call[param].bits == 0 || (!function.changed.has(param) && param.use != ObjectUse::Destroy)) continue;
    const ValueId next = checked.progress.verdict->params[param.index].nextValue;
    if (next == 0 || repeat.effect != Effect::None) return false;
    if (param.isHandle()) return next == call[param].object->value->id;  // a new stream may be another GPU's
    repeat.nextValue = next;
    repeat.target = param.index;
    repeat.kind = static_cast<uint32_t>(param.object);
    if (param.role == Role::NewObject)
      repeat.effect = Effect::Create;
    else if (param.use == ObjectUse::Destroy)
      repeat.effect = Effect::Destroy;
    else
      repeat.effect = siteOfChange(call, param) != 0 ? Effect::ChangeAndPlace : Effect::Change;
  }
  return true;
}

bool RepeatCache::learnMemory(const Call& call, Repeat& repeat) {
  uint64_t located = 0;
  bool isPlain = true;
  const auto add = [&](const Argument& buffer, size_t place) {
    const Memory& memory = buffer.memory;
    isPlain &= memory.place == Place::Device && memory.room >= 0;
    located |= uint64_t{1} << place;
    const uint64_t known = hashOfKnownTensor(buffer.bits);
    isPlain &= known == 0 || staysInsideItsTensor(buffer);
    repeat.memory += known != 0 ? known : hashOf(buffer.bits, memory, hashOf(buffer.tensors));
  };
  for (const Param& param : call.function->deviceData)
    if (call[param].bits != 0) add(call[param], param.index);
  for (const Operand& operand : call.operands)
    if (operand.bits != 0 && operand.used && !operand.isByValue) add(operand, placeInPack(call, operand));
  if (located != 0) repeat.located = located;
  return isPlain && (located == 0 || repeat.effect == Effect::None);
}

/// Returns whether the call's key has covered them. If not, the next one's will.
bool RepeatCache::learnValueOperands(const Call& call) {
  ValueOperands found{key_.values};
  for (const Operand& operand : call.operands) {
    if (!operand.isByValue || !operand.used) continue;
    found.all |= 1U << placeInPack(call, operand);
    if (operand.tensor->layout.type == DataType::Float) found.floats |= 1U << placeInPack(call, operand);
  }
  if (found.all == 0) return true;
  if (isRecording_) return false;  // a stored record would have an earlier call's addresses
  if (key_.readByValue != 0) return true;
  if (key_.valueOperands.size() >= options_.capacity) key_.valueOperands = {};
  key_.valueOperands.add(found.key) = found;
  return false;
}

void RepeatCache::learn(const KeyLayout& layout, const CheckedCall& checked, const Attachments& attachments) {
  const Call& call = checked.call;
  // Without the driver, no call that launches work has a key.
  if (layout.launchesWork && call.device >= 0 && !driver_ && !options_.watchesDevice) driver_ = Driver::get();
  if (!isWorthLearning(checked) || valuesOf(layout, call) != key_.values ||
      call.operands.size() > CallKey::longestList || !learnValueOperands(call))
    return;
  const Counts counts = countsOf(call, *checked.progress.verdict);
  const History::Reads reads = History::takeReads();
  Repeat repeat{.key = key_.key,
                .historyParts = reads.parts,
                .handle = checked.progress.handle,
                .historyRevisions = reads.revisions};
  Details details{.attachments = attachments};
  if (counts.boundedPointers != counts.pointers || counts.unknownPlanRuns != 0 ||
      counts.tensorPointers >= CallKey::longestList || (layout.step == Step::Run && !repeat.handle) ||
      !checker_.history().isUnchanged(reads) || !learnEffect(checked, repeat) || !learnMemory(call, repeat))
    return;
  repeat.pointers = static_cast<uint32_t>(counts.pointers);
  repeat.exactPointers = static_cast<uint32_t>(counts.exactPointers);
  repeat.tensorPointers = static_cast<uint32_t>(counts.tensorPointers);
  repeat.runsLoadedPlan = counts.loadedPlanRuns != 0;
  std::array<Word, maxParams> arguments{};
  for (const Param& param : call.params()) arguments[param.index] = call[param].bits;
  repeat.outcome = outcomeOf(layout, arguments.data(), static_cast<Word>(call.result));

  details.verdict = checked.progress.verdict->shared_from_this();  // which holds the next value
  if (options_.listsCalls) details.listing = CallOverview::listingOf(call, *details.verdict);
  if (isRecording_) {
    const auto keep = [&](compact::Record record) {
      details.records.insert(details.records.end(), record.begin(), record.end());
      return compact::headerOf(record).kind != compact::Kind::Line;
    };
    if (!keep(encoder_.entry(call))) return;
    details.entryWords = details.records.size();
    if (!keep(encoder_.result(call))) return;
  }
  repeat.details = std::make_unique<Details>(std::move(details));
  if (repeats_.size() >= options_.capacity) repeats_ = {};
  Repeat* known = repeats_.find(repeat.key);
  (known ? *known : repeats_.add(repeat.key)) = std::move(repeat);
}

}  // namespace cudnncheck
