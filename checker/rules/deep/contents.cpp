// What device buffers hold, and where they come from.
#include "checker/model/direction.h"
#include "checker/model/graph/describe_graph.h"
#include "checker/model/overlap.h"
#include "checker/rules/deep/deep_rules.h"

namespace cudnncheck {
namespace {

constexpr Rule neverWritten{
    "never-written",
    Severity::Error,
    "A call reads device memory that nothing has written",
    "New memory often holds zeros, so this works until it is reused. An output is read too if its beta is not 0, and a "
    "search for algorithms leaves junk in its output. A CTC loss does not write the gradients past a sequence's "
    "length. "
    "A kernel of the program may write anywhere, so nothing is reported "
    "for memory that was allocated before one ran, or for an input that alpha2 scales by 0. Needs the option deep.",
    "cuDNN developer guide: Scaling Parameters; the API reference: cudnnFindConvolutionForwardAlgorithmEx",
    Reaction::CannotSee};

constexpr Rule changedSinceForward{
    "changed-since-forward",
    Severity::Error,
    "What a forward pass left for its backward pass has been changed",
    "A reserve space, saved statistics and the output of a max pooling must be as the forward pass wrote them. The "
    "contents are compared, so saving and restoring them is fine. Needs the option deep.",
    "cuDNN API reference: cudnnRNNBackwardData_v8, cudnnBatchNormalizationBackwardEx, cudnnPoolingBackward",
    Reaction::CannotSee};

constexpr Rule firstNonFinite{
    "first-non-finite",
    Severity::Warning,
    "A call turns finite inputs into NaN or infinity",
    "Only the first such call of a process is reported. For a gradient in half it is a note, since loss scaling "
    "overflows on purpose. Tensors with gaps or padding are not scanned. Needs the option deep. The option verify "
    "reports it where it has no finite reference.",
    "cuDNN API reference: cudnnSoftmaxAlgorithm_t, cudnnBatchNormMode_t",
    Reaction::CannotSee};

constexpr Rule memoryNeverFreed{
    "memory-never-freed",
    Severity::Note,
    "Device memory is never freed",
    "That is harmless for a pool that lives as long as the process. A count that grows with the length of the run is a "
    "leak. Needs the option deep.",
    "CUDA runtime API: cudaFree",
    Reaction::CannotSee};

/// The gaps that an element falls into. Of memory that cuDNN uses only in part, all of it must be one.
std::map<uint64_t, Gap> gapsRead(const BufferUse& use, const Tensor& layout, const DeviceState& state) {
  auto gaps = state.allocations.gapsIn(use.address(), use.bytes());
  const auto length = [](const auto& gap) { return static_cast<int64_t>(gap.second.end - gap.first); };
  std::erase_if(gaps, [&](const auto& gap) {
    if (use.isPadded || use.isScratch) return length(gap) != use.bytes();
    return !sharesBytes(use.address(), layout, gap.first, Tensor::dense(DataType::Untyped, {length(gap)}));
  });
  return gaps;
}

bool isGradientInHalf(const Call& call, const BufferUse& use) {
  return directionOf(call) != Direction::Forward && use.layout && use.layout->type == DataType::Half;
}

}  // namespace

void checkInputsWereWritten(const Call& call, std::span<const BufferUse> uses, const DeviceState& state,
                            Findings& out) {
  for (const BufferUse& use : uses) {
    if (!use.isRead || !use.layout || use.argument->memory.room < use.bytes()) continue;
    const auto gaps = gapsRead(use, *use.layout, state);
    if (gaps.empty()) continue;
    const std::string name = use.name.text();
    int64_t missing = 0;
    for (const auto& [start, gap] : gaps) missing += static_cast<int64_t>(gap.end - start);
    const auto& [start, first] = *gaps.begin();
    const auto written = static_cast<int64_t>(start - use.address());
    if (first.junkFrom != 0)
      out.add(neverWritten, "{} is read, but holds the junk that a search for algorithms at {} left there.", name,
              out.siteName(first.junkFrom))
          .relate("the search", first.junkFrom)
          .fix("give the search a buffer of its own, or fill {} again after it.", name);
    else if (first.passedBy != 0)
      out.add(neverWritten,
              "{} is read, but the CTC loss at {} did not write {} of its {}: it leaves the gradients of the steps "
              "past each sequence's length as they were.",
              name, out.siteName(first.passedBy), missing, counted(use.bytes(), "byte"))
          .relate("the CTC loss", first.passedBy)
          .fix("zero the gradients before the CTC loss, with cudaMemset.");
    else if (missing == use.bytes())
      out.add(neverWritten, "{} is read, but nothing has written it.", name)
          .fix("fill {} first, if only with cudaMemset.", name);
    else
      out.add(neverWritten, "{} is read, but nothing has written {} of its {}, from byte {} on.", name, missing,
              counted(use.bytes(), "byte"), written)
          .fix("fill all {} of {}.", counted(use.bytes(), "byte"), name);
    out.blameNamed(name);
    if (written == missing && 2 * missing == use.bytes() && use.layout->type == DataType::Float)
      out.detail("Just half is written: was it filled with half values, though it is float?");
    if (use.saved == SavedForBackward::Used) out.fix("pass the very buffer that the forward pass was given.");
    if (use.beta)
      out.blame(use.beta).show(use.beta).fix("make {} 0, or fill {} with what is to be added to.", use.beta.text(),
                                             name);
    else if (use.isWritten && call.has(arg::addGrad) && !use.isScratch)
      out.fix("zero {} first, since the gradient is added to it.", name);
  }
}

void checkSavedBuffers(const Call& /*call*/, std::span<const BufferUse> uses, const DeviceState& state, Findings& out) {
  for (const BufferUse& use : uses) {
    const SavedBuffer* saved = use.saved == SavedForBackward::Used ? state.changedSinceSaved(use) : nullptr;
    if (!saved) continue;
    const std::string name = use.name.text();
    out.add(changedSinceForward, "{} no longer holds what {} at {} left there.", name, saved->function->name,
            out.siteName(saved->site))
        .blameNamed(name)
        .relate("the forward pass", saved->site)
        .fix("leave {} alone until the backward pass, and give whatever changed it a buffer of its own.", name);
  }
}

void checkOutputsAreFinite(const Call& call, std::span<const BufferUse> uses, DeviceState& state, Findings& out) {
  const auto isInDoubt = [](const BufferUse& use) {
    const Scan& scan = use.argument->before();
    if (!use.isRead || use.isScratch || (use.layout && isInteger(use.layout->type))) return false;
    const bool isEightBitsOrLess =
        use.layout && use.layout->type != DataType::Untyped && elementBits(use.layout->type) <= 8;
    return !scan.isKnown || scan.nonFinite != 0 || isEightBitsOrLess;  // whose NaNs the scan does not know
  };
  if (state.hasMadeNonFinite || std::any_of(uses.begin(), uses.end(), isInDoubt)) return;
  for (const BufferUse& use : uses) {
    const Scan& scan = use.argument->after();
    if (!use.isWritten || !use.layout || scan.nonFinite == 0) continue;
    const std::string name = use.name.text();
    state.hasMadeNonFinite = out.hasBlamed(name);  // by a rule that knows the cause
    if (state.hasMadeNonFinite) return;
    const bool isExpected =
        std::any_of(uses.begin(), uses.end(), [&](const BufferUse& any) { return isGradientInHalf(call, any); });
    out.add(firstNonFinite, "{} of the {} elements of {} are NaN or infinite, though every input is finite.",
            scan.nonFinite, use.layout->dims.product(), name)
        .severity(isExpected ? Severity::Note : Severity::Warning)
        .blameNamed(name)
        .detail("{}: {}", name, describe(*use.layout))
        .fix("scale the inputs down, or use a type with a wider range.");
    if (call.function->family == Family::Softmax && call.integer(arg::algo) == 0)
      out.blame(arg::algo).fix("use CUDNN_SOFTMAX_ACCURATE, which subtracts the maximum first.");
    state.hasMadeNonFinite = !isExpected;
    return;
  }
}

bool isFirstNonFinite(const Finding& finding) { return finding.rule == firstNonFinite.id; }

void addOrigins(const Call& call, const DeviceState& state, std::vector<Finding>& findings) {
  const auto addressOf = [&](const std::string& name) -> uint64_t {
    if (const Param* param = call.function->find(Name::of(name)))
      return param->role == Role::DeviceData ? call[*param].bits : 0;
    for (const Operand& operand : call.operands)
      if (call.function->step == Step::Run && nameOf(call, operand) == name) return operand.bits;
    return 0;
  };
  for (Finding& finding : findings) {
    const bool isOwn = finding.site == call.site && !finding.arguments.empty() && finding.severity != Severity::Note;
    const Allocation* allocation = isOwn ? state.allocations.find(addressOf(finding.arguments.front())) : nullptr;
    if (allocation) finding.related.push_back({"allocated", allocation->allocatedAt});
    if (allocation && allocation->freedAt) finding.related.push_back({"freed", allocation->freedAt.value_or(0)});
  }
}

std::vector<Finding> noteMemoryLeaks(const DeviceState& state) {
  std::map<Site, std::pair<int64_t, int64_t>> bySite;
  for (const Allocation& allocation : state.allocations.living()) {
    auto& [count, bytes] = bySite[allocation.allocatedAt];
    ++count;
    bytes = plus(bytes, allocation.bytes);
  }
  std::vector<Finding> notes;
  for (const auto& [site, sum] : bySite)
    notes.push_back(
        findingAt(site, memoryNeverFreed, "cuMemAlloc",
                  fmt::format("{} from here, of {} in all, {} never freed.", counted(sum.first, "allocation"),
                              counted(sum.second, "byte"), sum.first == 1 ? "was" : "were"),
                  "call cudaFree after the last use."));
  return notes;
}

RuleSet contentRules() { return {{&neverWritten, &changedSinceForward, &firstNonFinite, &memoryNeverFreed}, {}}; }

}  // namespace cudnncheck
