#include "worker/own_calls/own_classic_call.h"

#include <fmt/format.h>

#include "calling/size_query.h"
#include "checker/binder.h"
#include "checker/deep/uses.h"
#include "checker/model/describe.h"
#include "checker/model/extent.h"
#include "checker/model/recipe.h"
#include "checker/model/scalar.h"

namespace cudnncheck {

OwnClassicCall::OwnClassicCall(const Call& original, const Candidate& changes, const OwnGpu& gpu)
    : original_(original), call_(original), library_(gpu.library()), handle_(gpu.handle()) {
  for (const Change& change : changes)
    for (const Edit& edit : change.edits) applyEdit(edits_.emplace_back(edit), call_);
  deriveExtents(call_);
}

OwnClassicCall::~OwnClassicCall() {
  for (const auto& [destroy, descriptor] : made_) library_.call(*destroy, &descriptor);
}

bool OwnClassicCall::prepare() {
  for (const Param& param : call_.params())
    if (!prepare(param)) return false;
  for (const Param& size : call_.params())
    if (size.query) enlarge(size);
  deriveExtents(call_);
  bufferBytes_ = placeBuffers(0);
  return true;
}

void OwnClassicCall::moveTo(Remedy& remedy) {
  remedy.edits = std::move(edits_);
  remedy.needs = std::move(needs_);
}

int64_t OwnClassicCall::bytes() const {
  const auto* dropout = call_.get<Dropout>(arg::dropoutDesc);
  return plus(bufferBytes_, dropout ? dropout->stateBytes : 0);
}

bool OwnClassicCall::place(Word base) {
  placeBuffers(base);
  return !call_.get<Dropout>(arg::dropoutDesc) ||
         set(words_[call_.param(arg::dropoutDesc).index], *call_[arg::dropoutDesc].object,
             base + static_cast<Word>(bufferBytes_));
}

std::vector<OwnBuffer> OwnClassicCall::buffers() const {
  using enum OwnBuffer::Use;
  std::vector<OwnBuffer> all;
  const auto* steps = call_.get<RnnData>(arg::xDesc);
  for (const BufferUse& use : usesOf(call_)) {
    const Param& param = call_.params()[static_cast<size_t>(use.argument - call_.arguments.data())];
    const bool isVariance = param.isCalled(arg::estimatedVariance) || param.isCalled(arg::savedInvVariance);
    OwnBuffer& buffer =
        all.emplace_back(OwnBuffer{words_[param.index], use.bytes(), use.layout ? use.layout->type : DataType::Untyped,
                                   use.isScratch   ? Scratch
                                   : use.isWritten ? Output
                                   : isVariance    ? Variance
                                                   : Input});
    if (steps && param.isCalled(arg::weightSpace)) buffer.type = steps->type;
    if (steps && param.isCalled(arg::devSeqLengths))
      buffer.contents.assign(steps->lengths.begin(), steps->lengths.end());
  }
  return all;
}

/// Zeroed, and longer than needed.
template <class T>
T* OwnClassicCall::hostMemory(size_t count) {
  constexpr size_t spare = 16;
  return reinterpret_cast<T*>(host_.emplace_back((count * sizeof(T) + 7) / 8 + spare).data());
}

Word OwnClassicCall::hostArray(Values values) {
  auto* array = hostMemory<int32_t>(values.size());
  std::copy(values.begin(), values.end(), array);
  return toWord(array);
}

Word OwnClassicCall::scalar(const Param& param) {
  const double value = param.role == Role::Scale ? scalarValue(original_, param).value_or(1) : 0;
  if (scalarType(call_, param) == DataType::Double) return toWord(&(*hostMemory<double>(1) = value));
  return toWord(&(*hostMemory<float>(1) = static_cast<float>(value)));
}

bool OwnClassicCall::set(Word descriptor, const Object& object, Word states) {
  for (const OwnedCall& step : recipeFor(*object.value)) {
    Words words{descriptor};
    for (const Param& param : std::span(step.params()).subspan(1)) {
      const Argument& argument = step[param];
      words[param.index] = argument.values.empty() ? argument.bits : hostArray(argument.values);
      if (param.isHandle()) words[param.index] = handle_;
      if (param.role == Role::DeviceData) words[param.index] = states;
    }
    if (library_.call(*step.function, words.data()) != 0) return false;
  }
  return true;
}

bool OwnClassicCall::describe(const Object& object, Word& descriptor) {
  const Word target = toWord(&descriptor);
  if (library_.call(creatorOf(object.kind()), &target) != 0) return false;
  made_.emplace_back(findFunction(functionFor(object.kind(), ObjectUse::Destroy)), descriptor);
  return object.kind() == ObjectKind::Dropout || set(descriptor, object, 0);  // dropout has to wait for its states
}

bool OwnClassicCall::prepare(const Param& param) {
  const Argument& argument = call_[param];
  Word& word = words_[param.index];
  if (param.type != CType::Pointer)
    word = argument.bits;
  else if (param.isHandle())
    word = handle_;
  else if (argument.bits == 0 || param.role == Role::DeviceData)
    word = argument.bits == 0 ? 0 : 1;
  else if (param.role == Role::Object)
    return !argument.object || argument.object->state() != ObjectState::Set || describe(*argument.object, word);
  else if (param.role == Role::HostArray)
    word = hostArray(argument.values);
  else
    word = param.role == Role::HostResult
               ? toWord(hostMemory<char>(static_cast<size_t>(std::min(argument.bytes, bytesIfUnknown))))
               : scalar(param);
  return true;
}

/// A change may need more space than the program gave, which is then part of the fix.
void OwnClassicCall::enlarge(const Param& size) {
  const Param* space = spaceSizedBy(*call_.function, size);
  const int64_t needed = askSize(library_, *call_.function, words_.data(), size).value_or(0);
  if (needed <= 0 || !space) return;
  if (space->isCalled(arg::workSpace)) workspaceBytes_ = needed;
  const bool tooSmall = call_[size].size() < needed, absent = call_[*space].bits == 0;
  if (tooSmall) applyEdit(edits_.emplace_back(Edit{std::string(size.name.text()), "value", needed}), call_);
  if (absent) applyEdit(edits_.emplace_back(Edit{std::string(space->name.text()), "buffer", needed}), call_);
  if (absent) call_[*space].bits = bufferAlignment;
  if (tooSmall || absent) needs_.push_back(fmt::format("{} for {}", counted(needed, "byte"), space->name.text()));
  words_[size.index] = call_[size].bits;
}

/// Each buffer keeps its alignment, and those that had one address still do. Returns the bytes that all take.
int64_t OwnClassicCall::placeBuffers(Word base) {
  int64_t used = bufferAlignment;
  for (const Param& param : call_.function->deviceData) {
    const Argument& argument = call_[param];
    if (argument.bits == 0) continue;
    words_[param.index] = base + static_cast<Word>(used) + argument.bits % bufferAlignment;
    for (const Param& earlier : call_.function->deviceData)
      if (earlier.index < param.index && original_[param].bits != 0 && original_[earlier].bits == original_[param].bits)
        words_[param.index] = words_[earlier.index];
    const int64_t bytes = argument.bytes < 0 ? bytesIfUnknown : argument.bytes;
    used = plus(used, times(bytes / bufferAlignment + 2, bufferAlignment));
  }
  return used;
}

}  // namespace cudnncheck
