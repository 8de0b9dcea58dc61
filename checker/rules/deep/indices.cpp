// Lengths, labels, offsets and page tables in device memory, which kernels trust.
#include <numeric>

#include "checker/model/hash.h"
#include "checker/rules/deep/deep_rules.h"
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

constexpr Rule indexOutOfRange{
    "index-out-of-range",
    Severity::Error,
    "A length, label, offset or page number in device memory is out of range",
    "cuDNN cannot validate what lies on the device, so its kernels read or write past their buffers. Needs the option "
    "deep.",
    "cuDNN API reference: cudnnCTCLoss_v8, cudnnMultiHeadAttnForward; cudnn-frontend: Attention",
    Reaction::CannotSee};

struct Bounds {
  int64_t least, most;
  std::string_view because;  // follows "but"; {} is `most`
};

void checkBounds(std::span<const int64_t> values, const std::string& name, const Bounds& bounds, Findings& out,
                 size_t first = 0) {
  const auto wrong = std::find_if(values.begin(), values.end(),
                                  [&](int64_t value) { return value < bounds.least || value > bounds.most; });
  if (wrong == values.end()) return;
  out.add(indexOutOfRange, "Element {} of {} is {}, but {}.", first + static_cast<size_t>(wrong - values.begin()), name,
          *wrong, fmt::format(fmt::runtime(bounds.because), bounds.most))
      .blameNamed(name)
      .cause(std::accumulate(values.begin(), values.end(), mixed(0, bounds.most), mixed<int64_t>))
      .fix("keep it from 0 to {}, and check that the array has the integer type that cuDNN reads.", bounds.most);
}

void checkClassic(const Call& call, Findings& out) {
  const Tensor* probabilities = call.tensor(arg::probsDesc);
  const auto* loss = call.get<CtcLoss>(arg::ctcLossDesc);
  int64_t longest = 0;
  for (const Param& param : call.function->objects)
    if (const auto* data = param.role == Role::Object ? call.get<SeqData>(param) : nullptr)
      longest = std::max(longest, data->dims[SeqData::Time]);
  for (const Param& param : call.function->deviceData) {
    const std::string name(param.name.text());
    const auto check = [&](int64_t most, std::string_view because) {
      checkBounds(call[param].values, name, {0, most, because}, out);
    };
    if (longest > 0 && name.starts_with("devSeqLengths")) check(longest, "the sequences have room for {} steps");
    if (probabilities && name == "inputLengths") check(probabilities->dims[0], "probsDesc has {} steps");
    if (probabilities && name == "labels") check(probabilities->dims[2] - 1, "the last letter of probsDesc is {}");
    if (loss && loss->maxLabelLength >= 0 && name == "labelLengths")
      check(loss->maxLabelLength, "ctcLossDesc allows labels of {}");
  }
}

class PackValues {
 public:
  PackValues(const Call& call, Findings& out) : call_(call), graph_(*call.graph), out_(out) {}

  void checkOperation(const Operation& operation) {
    const auto at = [&](std::string_view suffix) { return graph_.tensor(operation, suffix); };
    if (operation.kind == BackendKind::MatmulOperation) {
      checkLengths(at("GEMM_M_OVERRIDE_DESC"), at("ADESC"), 2);
      checkLengths(at("GEMM_N_OVERRIDE_DESC"), at("BDESC"), 1);
    }
    checkLengths(at("SEQ_LEN_QDESC"), at("QDESC"), 2);
    if (!at("PAGE_TABLE_KDESC")) checkLengths(at("SEQ_LEN_KVDESC"), at("KDESC"), 2);
    checkPages(at("PAGE_TABLE_DESC"), at("CONTAINER_DESC"), at("SEQUENCE_DESC"));
    checkPages(at("PAGE_TABLE_KDESC"), at("KDESC"), at("SEQ_LEN_KVDESC"));
    checkPages(at("PAGE_TABLE_VDESC"), at("VDESC"), at("SEQ_LEN_KVDESC"));
  }

  void checkRagged(const Operand& ragged) {
    const int64_t element = elementBytes(ragged.tensor->layout.type);
    // The last offset is where a further row would start. If K and V lie inside Q's rows, that is past the end.
    const int64_t intoRow = std::min(ragged.memory.offset, times(ragged.tensor->layout.strides[2], element));
    if (const auto offsets = ragged.tensor->raggedOffsets;
        offsets && element > 0 && ragged.memory.room >= 0 && out_.all().empty())
      checkBounds(valuesOf(graph_.find(*offsets)), uidName(*offsets),
                  {INT64_MIN, plus(ragged.memory.room, std::max<int64_t>(intoRow, 0)) / element,
                   "ragged offsets count elements, and the allocation has room for {}"},
                  out_);
  }

 private:
  std::span<const int64_t> valuesOf(const GraphTensor* tensor) const {
    for (const Operand& operand : call_.operands)
      if (tensor && operand.tensor && operand.uid == tensor->uid) return operand.values;
    return {};
  }

  /// `fromEnd` counts the dimensions from the last, which is 1. Callers mark padding with negative lengths.
  void checkLengths(const GraphTensor* lengths, const GraphTensor* data, size_t fromEnd) {
    if (lengths && data && out_.all().empty() && data->layout.rank() >= fromEnd)
      checkBounds(valuesOf(lengths), uidName(lengths->uid),
                  {INT64_MIN, data->layout.dims[data->layout.rank() - fromEnd],
                   "the tensor that it is a length of has {} steps"},
                  out_);
  }

  /// Only the pages that each sequence reaches.
  void checkPages(const GraphTensor* table, const GraphTensor* container, const GraphTensor* lengths) {
    const auto pages = valuesOf(table), steps = valuesOf(lengths);
    if (!container || pages.empty() || table->raggedOffsets || container->layout.dims[2] < 1 ||
        table->layout.strides[2] != 1)
      return;
    const auto perSequence = static_cast<size_t>(table->layout.dims[2]);
    for (size_t item = 0; item < steps.size() && (item + 1) * perSequence <= pages.size() && out_.all().empty();
         ++item) {
      const int64_t reached =
          std::max<int64_t>(plus(steps[item], container->layout.dims[2] - 1) / container->layout.dims[2], 0);
      checkBounds(pages.subspan(item * perSequence, std::min(static_cast<size_t>(reached), perSequence)),
                  uidName(table->uid), {0, container->layout.dims[0] - 1, "the last page of the cache is {}"}, out_,
                  item * perSequence);
    }
  }

  const Call& call_;
  const Graph& graph_;
  Findings& out_;
};

void checkPack(const Call& call, Findings& out) {
  if (!call.graph || call.operands.empty() || packOf(call)->find(Attribute::OverriddenUids)) return;
  PackValues values(call, out);
  for (const Operation& operation : call.graph->operations) values.checkOperation(operation);
  for (const Operand& operand : call.operands)
    if (operand.tensor) values.checkRagged(operand);
}

}  // namespace

void checkIndices(const Call& call, Findings& out) {
  const auto wasRead = [](const Argument& buffer) { return !buffer.values.empty(); };
  if (std::ranges::none_of(call.arguments, wasRead) && std::ranges::none_of(call.operands, wasRead)) return;
  call.function->step == Step::Run ? checkPack(call, out) : checkClassic(call, out);
}

RuleSet indexRules() { return {{&indexOutOfRange}, {}}; }

}  // namespace cudnncheck
