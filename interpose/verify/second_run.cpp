#include "interpose/verify/second_run.h"

#include <fmt/format.h>

#include "calling/size_query.h"
#include "checker/deep/uses.h"
#include "checker/model/graph/execution.h"
#include "checker/model/scalar.h"
#include "interpose/device/device_calls.h"
#include "interpose/facts/driver.h"
#include "interpose/hooks/last_error.h"
#include "interpose/verify/other_plans.h"

namespace cudnncheck::verify {
namespace {

/// Stands in for the buffers that a call writes. It is freed in the stream's order, since cuMemFree waits for every
/// stream.
class Scratch {
 public:
  explicit Scratch(CUstream stream) : stream_(stream) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    for (const auto& [argument, own] : addresses_) DeviceCalls::get().freeInOrder(own, stream_);
    DeviceCalls::get().synchronize(stream_);
  }

  /// These return false if there is no memory for it.
  bool replace(const Argument& argument, int64_t bytes) {
    CUdeviceptr own = 0;
    if (bytes < 0 || bytes > Driver::get()->freeBytes() / 2 ||
        DeviceCalls::get().allocateInOrder(&own, static_cast<size_t>(bytes) + 1, stream_) != CUDA_SUCCESS)
      return false;
    addresses_[&argument] = own;
    return true;
  }
  bool copy(const BufferUse& use) {
    return replace(*use.argument, use.bytes()) &&
           DeviceCalls::get().copy(addressOf(*use.argument), use.address(), static_cast<size_t>(use.bytes()),
                                   stream_) == CUDA_SUCCESS;
  }

  bool upload(const Replacement& input) {
    return replace(*input.argument, std::ssize(input.bytes)) &&
           DeviceCalls::get().copyToDevice(addressOf(*input.argument), input.bytes.data(), input.bytes.size(),
                                           stream_) == CUDA_SUCCESS;
  }

  [[nodiscard]] bool has(const Argument& argument) const { return addresses_.contains(&argument); }
  [[nodiscard]] uint64_t addressOf(const Argument& argument) const {
    return has(argument) ? addresses_.at(&argument) : argument.bits;
  }

 private:
  CUstream stream_;
  std::map<const Argument*, uint64_t> addresses_;
};

/// Another way to compute a call.
struct Variant {
  uint64_t planOrAlgorithm = 0;
  int64_t workspaceBytes = 0;
};

struct Rerun {
  const Call& call;
  Binding& library;
  CUstream stream;
  const reference::BufferRole& output;
  std::span<const int64_t> index;
  std::span<const Replacement> replacements;

  [[nodiscard]] std::array<Word, maxParams> argumentsIn(const Scratch& scratch) const {
    std::array<Word, maxParams> words{};
    for (const Param& param : call.params()) words[param.index] = scratch.addressOf(call[param]);
    return words;
  }

  [[nodiscard]] bool execute(const Scratch& scratch, const std::optional<Variant>& variant) const {
    std::vector<int64_t> uids;
    std::vector<uint64_t> pointers;
    for (const Operand& operand : call.operands) {
      uids.push_back(operand.uid);
      pointers.push_back(scratch.addressOf(operand));
    }
    const size_t tensors = pointers.size() - 1;  // the last is the workspace
    const HeldLastError held(library);
    BackendDescriptor pack(library, BackendKind::Pack);
    return pack.fillPack(std::span(uids).first(tensors), std::span(pointers).first(tensors), pointers.back()) &&
           library.call("cudnnBackendExecute", call.arguments[0].bits,
                        variant ? variant->planOrAlgorithm : call.arguments[1].bits, pack.address()) == 0;
  }

  [[nodiscard]] bool forward(const Scratch& scratch, const std::optional<Variant>& variant) const {
    std::array<Word, maxParams> words = argumentsIn(scratch);
    if (variant) {
      words[call.param(arg::algo).index] = variant->planOrAlgorithm;
      words[call.param(arg::workSpaceSizeInBytes).index] = static_cast<Word>(variant->workspaceBytes);
    }
    return static_cast<int32_t>(library.call(*call.function, words.data())) == 0;
  }

  /// The element at `index`.
  [[nodiscard]] std::optional<double> result(const std::optional<Variant>& variant = {}) const {
    const bool runsPlan = call.function->step == Step::Run;
    Scratch scratch(stream);
    if (variant && !scratch.replace(runsPlan ? call.operands.back() : call[arg::workSpace], variant->workspaceBytes))
      return std::nullopt;
    for (const BufferUse& use : usesOf(call))
      if ((use.isWritten || use.isScratch) && !scratch.has(*use.argument) && !scratch.copy(use)) return std::nullopt;
    for (const Replacement& input : replacements)
      if (!scratch.has(*input.argument) && !scratch.upload(input)) return std::nullopt;
    // cuDNN must not write to any memory of the program's.
    const auto isLeftOut = [&](const Operand& operand) {
      return operand.isWritten && operand.isLive() && !scratch.has(operand);
    };
    const Argument& buffer = argumentAt(call, output.place);
    if (!scratch.has(buffer) || std::ranges::any_of(call.operands, isLeftOut) ||
        !(runsPlan ? execute(scratch, variant) : forward(scratch, variant)))
      return std::nullopt;

    const int64_t size = elementBytes(output.layout.type);
    ScalarBytes value{0, static_cast<uint8_t>(size)};
    const uint64_t element = scratch.addressOf(buffer) + static_cast<uint64_t>(output.byteOffsetOf(index));
    if (!DeviceCalls::get().download(&value.bits, element, static_cast<size_t>(size), stream)) return std::nullopt;
    return valueAs(output.layout.type, value);
  }
};

/// Whether the first run has changed an input of that output. A running mean matters only to itself.
bool hasChangedInput(const BoundCall& bound, const reference::BufferRole& output) {
  const auto& roles = bound.configuration->reference.buffers;
  for (size_t input = 0; input < roles.size(); ++input) {
    if (roles[input].isOwn) continue;
    const bool isOwnOutput = std::ranges::count(roles, roles[input].place, &reference::BufferRole::place) > 1;
    if ((bound.toKeep >> input & 1) != 0 && (roles[input].place == output.place || !isOwnOutput)) return true;
  }
  return false;
}

void tryOthers(const Rerun& rerun, int64_t engine, const Recomputed& worst, SecondRun& found) {
  const Call& call = rerun.call;
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(5);
  const auto isDoneAfter = [&](const Variant& variant, const std::string& name) {
    if (const std::optional<double> value = rerun.result(variant))
      worst.isRight(*value) ? void(found.rightOther = name) : found.wrongOthers.push_back(name);
    return !found.rightOther.empty() || Clock::now() > deadline;
  };
  if (call.function->step == Step::Run) {
    const auto visit = [&](BackendDescriptor& plan, int64_t index) {
      return isDoneAfter({plan.address(), plan.number(Attribute::PlanWorkspaceSize).value_or(-1)},
                         fmt::format("engine {}", index));
    };
    found.hasTriedOthers =
        engine >= 0 && forEachOtherPlan(*planOf(call), engine, call.arguments[0].bits, rerun.library, visit);
  } else if (call.has(arg::convDesc) && call.has(arg::algo) && call.param(arg::workSpaceSizeInBytes).query) {
    found.hasTriedOthers = true;
    std::array<Word, maxParams> words = rerun.argumentsIn(Scratch(rerun.stream));
    for (const EnumMember& algorithm : enumMembers(call.param(arg::algo).enumType)) {
      if (algorithm.value == call.integer(arg::algo)) continue;
      const Word number = words[call.param(arg::algo).index] = static_cast<Word>(algorithm.value);
      const auto bytes = askSize(rerun.library, *call.function, words.data(), call.param(arg::workSpaceSizeInBytes));
      if (bytes && isDoneAfter({number, *bytes}, std::string(algorithm.name))) return;
    }
  }
}

/// Does `work` with a Rerun and the worst element, if the call can be run again.
template <class Work>
void withRerun(const Call& call, Binding& library, const Job& job, const Observation& seen, const Work& work) {
  const reference::Reference& reference = job.bound->configuration->reference;
  const ObservedTensor* wrong = seen.wrongOutput();
  if (!wrong || !wrong->worst || call.function->isLtMatmul() || reference.hasDropout || reference.isPadded) return;
  const Recomputed& worst = *wrong->worst;
  Rerun rerun{call, library, fromWord<CUstream>(job.bound->stream),
              reference.buffers[static_cast<size_t>(wrong - seen.tensors.data())], worst.index};
  if (hasChangedInput(*job.bound, rerun.output)) return;

  const BesideCaptures besideCaptures;
  holdLastError(library);
  work(rerun, worst);
  discardLastError(library);
}

}  // namespace

std::optional<SecondRun> runAgain(const Call& call, Binding& library, const Job& job, const Observation& seen) {
  std::optional<SecondRun> found;
  withRerun(call, library, job, seen, [&](const Rerun& rerun, const Recomputed& worst) {
    if (const std::optional<double> value = rerun.result()) found = {*value};
    if (found && worst.isLike(found->value)) tryOthers(rerun, seen.engine, worst, *found);
  });
  return found;
}

bool isWrongAgainWith(std::span<const Replacement> inputs, const Call& call, Binding& library, const Job& job,
                      const Observation& seen) {
  bool isWrong = false;
  withRerun(call, library, job, seen, [&](Rerun& rerun, const Recomputed& worst) {
    rerun.replacements = inputs;
    const std::optional<double> value = rerun.result();
    isWrong = value && worst.isLike(*value) && !worst.isRight(*value);
  });
  return isWrong;
}

}  // namespace cudnncheck::verify
