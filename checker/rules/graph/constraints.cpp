// What cuDNN's engines are known to need of a graph.
#include "checker/model/convolution.h"
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

using Broken = std::optional<Constraint>;

constexpr int64_t vectorBytes = 16;

Constraint about(const GraphTensor& tensor, std::string_view problem, std::string fix) {
  return {fmt::format("{} {}.", subjectOf(tensor), problem), std::move(fix), {tensor.uid}};
}

Broken ofAnyGraph(const Graph& graph) {
  for (const GraphTensor& tensor : graph.tensors) {
    if (tensor.layout.dims.product() == 0) return about(tensor, "is empty", "skip the graph when there is no data");
    if (tensor.isVirtual && tensor.isRead && !tensor.isWritten && graph.isUnderstood && !tensor.mayOverlap)
      return about(tensor, "is virtual, but no operation writes it",
                   "give it the UID of the output that it stands for, or clear CUDNN_ATTR_TENSOR_IS_VIRTUAL");
  }
  for (const Operation& operation : graph.operations) {
    const GraphTensor* output =
        operation.kind == BackendKind::PointwiseOperation ? graph.tensor(operation, "YDESC") : nullptr;
    if (!output || graph.attention) continue;  // there, heads may be shared in groups
    for (const Port& port : operation.ports)
      for (size_t axis = 0; axis < output->layout.rank(); ++axis)
        if (const GraphTensor& input = graph.tensors[port.tensor];
            input.layout.dims[axis] != 1 && input.layout.dims[axis] != output->layout.dims[axis])
          return about(input,
                       fmt::format("is {}, which cannot be broadcast to {}", listed(input.layout.dims),
                                   listed(output->layout.dims)),
                       "make each of its dimensions 1, or that of the output");
  }
  return std::nullopt;
}

Broken ofAttention(const Graph& graph) {
  constexpr int64_t largestHead = 256;
  if (!graph.attention) return std::nullopt;
  const AttentionGraph& attention = *graph.attention;
  for (const auto& [index, size] : {std::pair{attention.q, attention.keySize},
                                    {attention.k, attention.keySize},
                                    {attention.v, attention.valueSize}}) {
    if (!index) continue;
    const GraphTensor& tensor = graph.tensors[*index];
    const Tensor& layout = tensor.layout;
    const int64_t bits = elementBits(layout.type), multiple = bits == 0 ? 1 : 8 * vectorBytes / bits;
    if (bits > 16 || isInteger(layout.type))
      return about(tensor, fmt::format("is {}, but attention takes half, bfloat16 or fp8", typeName(layout.type)),
                   "convert Q, K and V to half or bfloat16");
    if (size % multiple != 0)
      return about(tensor, fmt::format("has a head size of {}, which is no multiple of {}", size, multiple),
                   fmt::format("pad each head with zeros to {}", plus(size, multiple - size % multiple)));
    if (size > largestHead)
      return about(tensor, fmt::format("has a head size of {}, and most engines stop at {}", size, largestHead),
                   "use smaller heads");
    if (!graph.hasDenseHeads(*index))
      return about(tensor, "does not have its head's elements side by side", "give the last dimension a stride of 1");
  }
  if (!attention.isBackward || attention.queries != 1 || attention.keys != 1) return std::nullopt;
  return Constraint{"backward attention does not take one query together with one key.", "treat that case by itself"};
}

Broken ofConvolution(const Graph& graph) {
  for (const Operation& operation : graph.operations) {
    const auto ports = convolutionPorts(operation);
    if (!ports) continue;
    const GraphTensor &x = graph.tensors[ports->x->tensor], &w = graph.tensors[ports->w->tensor];
    const DataType type = x.layout.type;
    const auto compute = static_cast<DataType>(operation.settings.number(Attribute::ConvolutionComputeType, 0));
    if (!x.isVirtual && !w.isVirtual && elementBits(type) > 8 && w.layout.type != type)
      return about(w, fmt::format("is {}, but {} is {}", typeName(w.layout.type), uidName(x.uid), typeName(type)),
                   "give both one type");
    const DataType wanted = precisionFor(type);
    if (elementBits(type) != 0 && !mayComputeIn(type, compute) && compute != DataType::FastFloatForFp8)
      return about(x, fmt::format("is {}, but the convolution computes in {}", typeName(type), typeName(compute)),
                   fmt::format("set CUDNN_ATTR_CONVOLUTION_COMP_TYPE to {}", typeName(wanted)));
    if (graph.operations.size() == 1) continue;
    for (const GraphTensor* tensor : {&x, &w, &graph.tensors[ports->y->tensor]})
      if (tensor->layout.dims[1] > 1 && tensor->layout.strides[1] != 1 && tensor->vectorCount == 1)
        return about(*tensor, "is not channels-last, which most fused convolutions need",
                     "give every tensor NHWC strides");
  }
  return std::nullopt;
}

/// Tensor cores load 16 bytes at a time.
Broken ofFusion(const Graph& graph) {
  if (graph.operations.size() == 1 && graph.operations.front().convolves()) return std::nullopt;
  for (const GraphTensor& tensor : graph.tensors) {
    if (tensor.layout.type == DataType::Double && tensor.layout.dims.product() > 1)
      return about(tensor, "is double, which few engines take", "use float");
    if (!tensor.isGathered || tensor.isVirtual) continue;
    if (tensor.alignment < vectorBytes)
      return about(tensor, fmt::format("is declared as aligned to only {}", counted(tensor.alignment, "byte")),
                   "align its pointer to 16 bytes, and say so in CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT");
    const int64_t element = elementBytes(tensor.layout.type);
    for (size_t axis = 0; axis < tensor.layout.rank() && (isHalfWide(tensor.layout.type) || element == 1); ++axis)
      if (const int64_t size = tensor.layout.dims[axis];
          tensor.layout.strides[axis] == 1 && size > 1 && times(size, element) % vectorBytes != 0)
        return about(tensor, fmt::format("has rows of {} elements, which is no multiple of 16 bytes", size),
                     fmt::format("pad dimension {} to a multiple of {}", axis, vectorBytes / element));
  }
  return std::nullopt;
}

}  // namespace

std::optional<Constraint> brokenConstraint(const Graph& graph) {
  for (const auto family : {ofAnyGraph, ofAttention, ofConvolution, ofFusion})
    if (Broken broken = family(graph)) return broken;
  return std::nullopt;
}

}  // namespace cudnncheck
