#include "checker/profile/work.h"

#include <fmt/format.h>

#include <numeric>

#include "checker/deep/uses.h"
#include "checker/model/graph/describe_graph.h"
#include "checker/model/hash.h"
#include "checker/model/rnn.h"

namespace cudnncheck {
namespace {

double elementsOf(const Tensor& tensor) { return static_cast<double>(tensor.dims.product()); }

/// Each output sums over one filter. The backward passes make the same products.
double convolutionFlops(const Tensor& filter, const Tensor& y) {
  return 2 * elementsOf(y) * elementsOf(filter) / static_cast<double>(std::max<int64_t>(filter.dims[0], 1));
}

/// As FlashAttention counts: a causal mask halves it, and the backward pass makes five products in place of two.
double attentionFlops(const Graph& graph, const AttentionGraph& attention) {
  const Dims& q = graph.tensors[attention.q.value_or(0)].layout.dims;
  const auto scores = static_cast<double>(Dims{q[0], q[1], attention.queries, attention.keys}.product());
  const int64_t sizes =
      attention.isBackward ? 3 * attention.keySize + 2 * attention.valueSize : attention.keySize + attention.valueSize;
  return (attention.hasRightBound ? 1 : 2) * scores * static_cast<double>(sizes);
}

double flopsOf(const Graph& graph) {
  if (graph.attention) return attentionFlops(graph, *graph.attention);
  double flops = 0;
  for (const Operation& operation : graph.operations) {
    if (const auto ports = convolutionPorts(operation))
      flops += convolutionFlops(graph.tensors[ports->w->tensor].layout, graph.tensors[ports->y->tensor].layout);
    const GraphTensor *a = graph.tensor(operation, "ADESC"), *c = graph.tensor(operation, "CDESC");
    if (operation.kind == BackendKind::MatmulOperation && a && c)
      flops += 2 * elementsOf(c->layout) * static_cast<double>(a->layout.dims[a->layout.rank() - 1]);
  }
  return flops;
}

double flopsOf(const Call& call) {
  if (call.graph) return flopsOf(*call.graph);
  const Tensor *filter = call.tensor(arg::wDesc), *y = call.tensor(arg::yDesc);
  if (call.has(arg::convDesc) && filter && y) return convolutionFlops(*filter, *y);
  if (call.function->api == Api::Cublas) {
    Dims sizes{2};
    for (const Name name : {arg::m, arg::n, arg::k, arg::batchCount})
      if (call.has(name)) sizes.append(call.integer(name));
    return static_cast<double>(sizes.product());
  }
  const auto* steps = call.get<RnnData>(arg::xDesc);
  const std::optional<Rnn> rnn = steps && call.has(arg::rnnDesc) ? rnnOf(call) : std::nullopt;
  if (!rnn) return 0;
  return 2 * static_cast<double>(matrixElements(*rnn)) *
         std::accumulate(steps->lengths.begin(), steps->lengths.end(), 0.0);
}

/// Its main input, and a convolution's filter.
std::pair<const Tensor*, const Tensor*> mainTensorsOf(const Call& call) {
  if (!call.graph) {
    const Tensor* first = call.tensor(arg::xDesc);
    for (const Param& param : call.function->objects) first = first ? first : call.get<Tensor>(param);
    return {first, call.has(arg::convDesc) ? call.tensor(arg::wDesc) : nullptr};
  }
  const Graph& graph = *call.graph;
  const auto at = [&](std::optional<size_t> index) { return index ? &graph.tensors[*index].layout : nullptr; };
  if (graph.attention) return {at(graph.attention->q), nullptr};
  for (const Operation& operation : graph.operations)
    if (const auto ports = convolutionPorts(operation)) return {at(ports->x->tensor), at(ports->w->tensor)};
  const auto real = std::ranges::find(graph.tensors, false, &GraphTensor::isVirtual);
  return {real == graph.tensors.end() ? nullptr : &real->layout, nullptr};
}

}  // namespace

Work workOf(const Call& call) {
  const Tensor* main = mainTensorsOf(call).first;
  Work work{.flops = flopsOf(call), .type = main ? main->type : DataType::Untyped};
  for (const BufferUse& use : usesOf(call)) {
    if (use.isScratch) continue;
    work.bytes += static_cast<double>(std::max<int64_t>(use.bytes(), 0));
    if (use.layout && (work.type == DataType::Untyped || work.type == DataType::Int32)) work.type = use.layout->type;
  }
  return work;
}

std::string shapeTextOf(const Call& call) {
  const auto [main, filter] = mainTensorsOf(call);
  if (const std::optional<Rnn> rnn = call.has(arg::rnnDesc) ? rnnOf(call) : std::nullopt) return describeNetwork(*rnn);
  if (call.function->api == Api::Cublas && call.has(arg::k))
    return fmt::format("m {}, n {}, k {}", call.integer(arg::m), call.integer(arg::n), call.integer(arg::k));
  if (!main) return "";
  if (call.graph && call.graph->attention)
    return fmt::format("{} {}, {}", typeName(main->type), listed(main->dims),
                       counted(call.graph->attention->keys, "key"));
  return describe(*main) + (filter ? ", filter " + listed(filter->dims) : "");
}

std::string operationOf(const Call& call) {
  if (call.graph) return describe(*call.graph);
  const std::string_view name = call.function->name;
  return std::string(name.substr(name.starts_with("cudnn") ? 5 : 0));
}

LayerKind layerKindOf(const Call& call) {
  const auto [main, filter] = mainTensorsOf(call);
  LayerKind kind{filter && !call.graph ? static_cast<uint64_t>(call.function->pass)
                                       : std::hash<std::string>{}(operationOf(call))};
  if (!main) return kind;
  const Dims& dims = main->dims;
  kind.key = mixed(mixed(kind.key, main->type), dims.size());
  if (const auto& attention = call.graph ? call.graph->attention : std::nullopt) {
    kind.key = mixed(mixed(kind.key, dims[1]), attention->keySize);
    kind.sizes = {
        {"the batch", dims[0]}, {"the number of queries", attention->queries}, {"the number of keys", attention->keys}};
  } else if (filter && dims.size() <= 5) {
    kind.key = mixed(kind.key, filter->dims);
    kind.sizes = {{"the batch", dims[0]}};
    for (size_t axis = 2; axis < dims.size(); ++axis)
      kind.sizes.emplace_back(std::array{"the width", "the height", "the depth"}.at(dims.size() - 1 - axis),
                              dims[axis]);
  } else {
    for (size_t axis = 0; axis < dims.size(); ++axis)
      kind.sizes.emplace_back(fmt::format("dimension {}", axis), dims[axis]);
  }
  return kind;
}

}  // namespace cudnncheck
