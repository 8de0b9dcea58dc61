#include "worker/fix_search/dry_run.h"

#include <fmt/format.h>

#include <deque>

#include "calling/size_query.h"
#include "checker/binder.h"
#include "checker/model/describe.h"
#include "checker/model/extent.h"
#include "checker/model/recipe.h"
#include "checker/model/scalar.h"

namespace cudnncheck {
namespace {

using Words = std::array<Word, maxParams>;

constexpr int64_t bufferAlignment = 256;
constexpr int64_t bytesIfUnknown = int64_t{1} << 20;

/// One changed call, and the descriptors and host memory made for it.
class Trial {
 public:
  Trial(const Call& original, const Candidate& changes, Callee& library, const DiscardedCapture& capture)
      : original_(original), call_(original), library_(library), capture_(capture) {
    for (const Change& change : changes)
      for (const Edit& edit : change.edits) applyEdit(edits_.emplace_back(edit), call_);
    deriveExtents(call_);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    for (const auto& [destroy, descriptor] : made_) library_.call(*destroy, &descriptor);
  }

  bool isAccepted() {
    for (const Param& param : call_.params())
      if (!prepare(param)) return false;
    for (const Param& size : call_.params())
      if (size.query) enlarge(size);
    deriveExtents(call_);
    const auto* dropout = call_.get<Dropout>(arg::dropoutDesc);
    const int64_t bytes = placeBuffers(0);
    return capture_.run(plus(bytes, dropout ? dropout->stateBytes : 0), [&](Word base) {
      placeBuffers(base);
      if (dropout && !set(words_[call_.param(arg::dropoutDesc).index], *call_[arg::dropoutDesc].object,
                          base + static_cast<Word>(bytes)))
        return false;
      return library_.call(*call_.function, words_.data()) == 0;
    });
  }

  void moveTo(Remedy& remedy) {
    remedy.edits = std::move(edits_);
    remedy.needs = std::move(needs_);
  }

 private:
  /// Zeroed, and longer than needed.
  template <class T>
  T* hostMemory(size_t count) {
    constexpr size_t spare = 16;
    return reinterpret_cast<T*>(host_.emplace_back((count * sizeof(T) + 7) / 8 + spare).data());
  }

  Word hostArray(Values values) {
    auto* array = hostMemory<int32_t>(values.size());
    std::copy(values.begin(), values.end(), array);
    return toWord(array);
  }

  Word scalar(const Param& param) {
    const double value = param.role == Role::Scale ? scalarValue(original_, param).value_or(1) : 0;
    if (scalarType(call_, param) == DataType::Double) return toWord(&(*hostMemory<double>(1) = value));
    return toWord(&(*hostMemory<float>(1) = static_cast<float>(value)));
  }

  bool set(Word descriptor, const Object& object, Word states) {
    for (const OwnedCall& step : recipeFor(*object.value)) {
      Words words{descriptor};
      for (const Param& param : std::span(step.params()).subspan(1)) {
        const Argument& argument = step[param];
        words[param.index] = argument.values.empty() ? argument.bits : hostArray(argument.values);
        if (param.isHandle()) words[param.index] = capture_.handle();
        if (param.role == Role::DeviceData) words[param.index] = states;
      }
      if (library_.call(*step.function, words.data()) != 0) return false;
    }
    return true;
  }

  bool describe(const Object& object, Word& descriptor) {
    const Word target = toWord(&descriptor);
    if (library_.call(creatorOf(object.kind()), &target) != 0) return false;
    made_.emplace_back(findFunction(functionFor(object.kind(), ObjectUse::Destroy)), descriptor);
    return object.kind() == ObjectKind::Dropout || set(descriptor, object, 0);  // dropout has to wait for its states
  }

  bool prepare(const Param& param) {
    const Argument& argument = call_[param];
    Word& word = words_[param.index];
    if (param.type != CType::Pointer)
      word = argument.bits;
    else if (param.isHandle())
      word = capture_.handle();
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
  void enlarge(const Param& size) {
    const Param* space = spaceSizedBy(*call_.function, size);
    const int64_t needed = askSize(library_, *call_.function, words_.data(), size).value_or(0);
    if (needed <= 0 || !space) return;
    const bool tooSmall = call_[size].size() < needed, absent = call_[*space].bits == 0;
    if (tooSmall) applyEdit(edits_.emplace_back(Edit{std::string(size.name.text()), "value", needed}), call_);
    if (absent) applyEdit(edits_.emplace_back(Edit{std::string(space->name.text()), "buffer", needed}), call_);
    if (absent) call_[*space].bits = bufferAlignment;
    if (tooSmall || absent) needs_.push_back(fmt::format("{} for {}", counted(needed, "byte"), space->name.text()));
    words_[size.index] = call_[size].bits;
  }

  /// Each buffer keeps its alignment, and those that had one address still do. Returns the bytes that all take.
  int64_t placeBuffers(Word base) {
    int64_t used = bufferAlignment;
    for (const Param& param : call_.function->deviceData) {
      const Argument& argument = call_[param];
      if (argument.bits == 0) continue;
      words_[param.index] = base + static_cast<Word>(used) + argument.bits % bufferAlignment;
      for (const Param& earlier : call_.function->deviceData)
        if (earlier.index < param.index && original_[param].bits != 0 &&
            original_[earlier].bits == original_[param].bits)
          words_[param.index] = words_[earlier.index];
      const int64_t bytes = argument.bytes < 0 ? bytesIfUnknown : argument.bytes;
      used = plus(used, times(bytes / bufferAlignment + 2, bufferAlignment));
    }
    return used;
  }

  const Call& original_;
  OwnedCall call_;
  Callee& library_;
  const DiscardedCapture& capture_;
  std::vector<Edit> edits_;
  std::vector<std::string> needs_;
  Words words_{};
  std::deque<std::vector<uint64_t>> host_;
  std::vector<std::pair<const Function*, Word>> made_;
};

}  // namespace

bool dryRun(const Call& call, const Candidate& changes, Callee& library, const DiscardedCapture& capture,
            Remedy& remedy) {
  Trial trial(call, changes, library, capture);
  if (!trial.isAccepted()) return false;
  trial.moveTo(remedy);
  return true;
}

}  // namespace cudnncheck
