// What attention's engines accept, and then compute wrongly.
#include "checker/rules/graph/graph_findings.h"
#include "checker/rules/pytorch_terms.h"

namespace cudnncheck {
namespace {

constexpr Rule misalignedRows{
    "misaligned-attention-rows",
    Severity::Error,
    "The rows of an attention's tensor do not all start on 16 bytes",
    "The kernels load 16 bytes at a time, so every stride of Q, K, V, O and their gradients, but the innermost, must "
    "be a multiple of that. cuDNN accepts other strides, and reads other elements. Slicing the last dimension of a "
    "wider tensor is the usual cause.",
    "docs/graph-api.md; tests/unit/attention_rules_test.cpp",
    Reaction::MayAccept};

constexpr Rule gradientOfOtherType{
    "gradient-of-other-type",
    Severity::Warning,
    "Backward attention writes a gradient in another type than its tensor has",
    "A framework gives a gradient the type of its tensor, and then reads it as that. The usual case is a float bias "
    "beside Q, K and V in half or bfloat16. A gradient in float draws nothing, and neither does attention in fp8.",
    "docs/graph-api.md; tests/unit/attention_rules_test.cpp",
    Reaction::CannotSee};

void checkRows(const Settings& call, Findings& out) {
  const size_t before = out.all().size();
  for (size_t place = 0; place < call.operandCount(); ++place) {
    const GraphTensor* tensor = call.operand(place).tensor;
    if (!tensor || !tensor->isAttentionMatrix || !tensor->isUnderstood) continue;
    const Tensor layout = layoutOf(call, *tensor).value_or(tensor->layout);
    const int64_t element = elementBytes(layout.type);
    std::optional<int64_t> odd;
    for (size_t axis = tensor->raggedOffsets ? 1 : 0; axis < layout.rank(); ++axis)
      if (const int64_t stride = layout.strides[axis];
          layout.dims[axis] > 1 && stride > 1 && times(stride, element) % attentionAlignment != 0)
        odd = std::min(odd.value_or(stride), stride);
    if (!odd) continue;
    if (out.all().size() == before)
      out.add(misalignedRows, "{} has a stride of {} elements, or {} bytes, which is no multiple of {} bytes.",
              subjectOf(*tensor), *odd, times(*odd, element), attentionAlignment)
          .fix(
              "copy it into a tensor without gaps, in PyTorch with .contiguous(), or pad its rows to a multiple of {} "
              "elements.",
              attentionAlignment / element);
    out.blameNamed(uidName(tensor->uid)).line(tensorLine(*tensor));
  }
}

void checkGradientTypes(const Graph& graph, Findings& out) {
  const AttentionGraph& found = *graph.attention;
  for (const auto& [of, to] :
       {std::pair{found.q, found.dQ}, {found.k, found.dK}, {found.v, found.dV}, {found.bias, found.dBias}}) {
    if (!of || !to) continue;
    const GraphTensor &tensor = graph.tensors[*of], &gradient = graph.tensors[*to];
    const DataType type = tensor.layout.type, written = gradient.layout.type;
    if (type == written || tensor.isVirtual || gradient.isVirtual || elementBits(written) != 16 ||
        elementBits(type) < 16)
      continue;
    out.add(gradientOfOtherType, "{} is written as {}, but {} is {}.", subjectOf(gradient), typeName(written),
            subjectOf(tensor), typeName(type))
        .blameNamed(uidName(gradient.uid))
        .blameNamed(uidName(tensor.uid))
        .line(tensorLine(tensor))
        .line(tensorLine(gradient))
        .fix("convert {0} to {1} before the attention, as with .astype(jnp.{1}) or .to(torch.{1}).", tensor.role,
             dtypeName(written));
  }
}

void checkAttention(const Settings& call, Findings& out) {
  if (!call.graph || !call.graph->attention || call.isWarmUp()) return;
  checkRows(call, out);
  checkGradientTypes(*call.graph, out);
}

}  // namespace

RuleSet attentionRules() {
  return {{&misalignedRows, &gradientOfOtherType}, {{Stage::Accepted, checkAttention, isStep<Step::Run>}}};
}

}  // namespace cudnncheck
