// cudnn-frontend spells most attention out as dozens of operations. It is known by a matmul whose result, the scores,
// goes through an exponential into another matmul.
#include <fmt/format.h>

#include <set>

#include "checker/model/graph/graph.h"

namespace cudnncheck {
namespace {

using Index = std::optional<size_t>;
using Indices = std::set<size_t>;

constexpr size_t largestAttention = 256;  // operations

bool isMatmul(const Operation& operation) {
  return operation.kind == BackendKind::MatmulOperation && operation.port("ADESC") && operation.port("BDESC") &&
         operation.port("CDESC");
}

Index at(const Operation& operation, std::string_view suffix) {
  const Port* port = operation.port(suffix);
  return port ? Index(port->tensor) : std::nullopt;
}

bool isIn(const Indices& indices, Index index) { return index && indices.contains(*index); }

/// The tensors that are computed from this one with no matmul between, and itself.
Indices derivedFrom(const Graph& graph, Index source) {
  Indices reached;
  if (source) reached.insert(*source);
  for (size_t before = 0; before != reached.size();) {
    before = reached.size();
    for (const Operation& operation : graph.operations) {
      const bool readsOne = std::any_of(operation.ports.begin(), operation.ports.end(), [&](const Port& port) {
        return port.flow() != Flow::Writes && reached.contains(port.tensor);
      });
      if (!readsOne || isMatmul(operation) || operation.is(PointwiseMode::Index)) continue;
      for (const Port& port : operation.ports)
        if (port.flow() == Flow::Writes) reached.insert(port.tensor);
    }
  }
  return reached;
}

/// The tensor in memory of which this one is a reshaped, scaled or loaded form.
Index originOf(const Graph& graph, Index tensor) {
  for (size_t steps = 0; tensor && graph.tensors[*tensor].isVirtual && steps < graph.operations.size(); ++steps) {
    const auto writer = std::find_if(graph.operations.begin(), graph.operations.end(), [&](const Operation& operation) {
      return !isMatmul(operation) && at(operation, "YDESC") == tensor;
    });
    tensor = writer == graph.operations.end() ? std::nullopt : Index(writer->ports.front().tensor);
  }
  return tensor;
}

class Recogniser {
 public:
  Recogniser(Graph& graph, const Operation& scoring)
      : graph_(graph), scoring_(scoring), scores_(derivedFrom(graph, at(scoring, "CDESC"))) {}

  std::optional<AttentionGraph> run() {
    const auto& all = graph_.operations;
    const auto matmuls = std::count_if(all.begin(), all.end(), isMatmul);
    const auto takesExponential = [&](const Operation& operation) {
      return operation.is(PointwiseMode::Exp) && isIn(scores_, at(operation, "XDESC"));
    };
    if (layoutAt(scoring_, "ADESC").rank() != 4 || std::none_of(all.begin(), all.end(), takesExponential))
      return std::nullopt;
    found_.isBackward = matmuls > 2;
    found_.queries = layoutAt(scoring_, "ADESC").dims[2];
    found_.keySize = layoutAt(scoring_, "ADESC").dims[3];
    found_.keys = layoutAt(scoring_, "BDESC").dims[3];
    found_.masksPadding = scoring_.port("GEMM_N_OVERRIDE_DESC") != nullptr;
    found_.q = originOf(graph_, at(scoring_, "ADESC"));
    found_.k = originOf(graph_, at(scoring_, "BDESC"));
    for (const Operation& operation : all)
      if (isMatmul(operation) && &operation != &scoring_) readMatmul(operation);
    if (!found_.v) return std::nullopt;
    for (const Operation& operation : all)
      if (operation.kind == BackendKind::PointwiseOperation) readPointwise(operation);
    for (const auto& [index, letters] :
         {std::pair{found_.q, "Q"}, {found_.k, "K"}, {found_.v, "V"}, {found_.o, "O"}, {found_.dO, "dO"}})
      name(index, fmt::format("{} of the attention", letters));
    findBiasGradient();
    name(found_.statistics, "the attention's statistics");
    name(at(scoring_, "GEMM_M_OVERRIDE_DESC"), "the attention's lengths of Q");
    name(at(scoring_, "GEMM_N_OVERRIDE_DESC"), "the attention's lengths of K and V");
    return found_;
  }

 private:
  [[nodiscard]] const Tensor& layoutAt(const Operation& operation, std::string_view suffix) const {
    return graph_.tensor(operation, suffix)->layout;
  }

  void name(Index index, std::string role) {
    if (index) graph_.tensors[*index].role = std::move(role);
  }

  /// What the graph delivers of this tensor, other than a mere maximum.
  [[nodiscard]] Index resultOf(Index source) const {
    for (const size_t index : derivedFrom(graph_, source))
      if (const GraphTensor& tensor = graph_.tensors[index];
          !tensor.isVirtual && tensor.layout.dims[3] == graph_.tensors[*source].layout.dims[3] &&
          (!tensor.isRead || derivedFrom(graph_, index).size() == 1))
        return index;
    return source;
  }

  void readMatmul(const Operation& matmul) {
    const Index second = originOf(graph_, at(matmul, "BDESC")), result = resultOf(at(matmul, "CDESC"));
    if (!isIn(scores_, at(matmul, "ADESC"))) {
      found_.dO = originOf(graph_, at(matmul, "ADESC"));
      found_.v = second;
      found_.valueSize = layoutAt(matmul, "ADESC").dims[3];
    } else if (!found_.isBackward) {
      found_.v = second;
      found_.o = result;
      found_.valueSize = layoutAt(matmul, "BDESC").dims[3];
    } else {
      const bool ofQueries = second == found_.k, ofKeys = second == found_.q;
      (ofQueries ? found_.dQ : (ofKeys ? found_.dK : found_.dV)) = result;
      name(result, fmt::format("d{} of the attention", ofQueries ? 'Q' : (ofKeys ? 'K' : 'V')));
    }
  }

  void findBiasGradient() {
    if (!found_.isBackward || !found_.bias) return;
    for (const Operation& operation : graph_.operations)
      if (const Index sum = operation.kind == BackendKind::ReductionOperation ? at(operation, "YDESC") : std::nullopt;
          isIn(scores_, sum) && !graph_.tensors[*sum].isVirtual &&
          graph_.tensors[*sum].layout.dims == graph_.tensors[*found_.bias].layout.dims)
        name(found_.dBias = sum, "the gradient of the attention's bias");
  }

  /// Whether it counts the queries (axis 2) or the keys (axis 3).
  [[nodiscard]] bool counts(int64_t axis, Index tensor) const {
    return std::any_of(graph_.operations.begin(), graph_.operations.end(), [&](const Operation& operation) {
      return operation.is(PointwiseMode::Index) && operation.settings.number(Attribute::PointwiseAxis, -1) == axis &&
             isIn(derivedFrom(graph_, at(operation, "YDESC")), tensor);
    });
  }

  void readPointwise(const Operation& operation) {
    const Index first = at(operation, "XDESC"), second = at(operation, "BDESC");
    const bool takesOneInMemory = second && !graph_.tensors[*second].isVirtual;
    if (operation.is(PointwiseMode::Greater) || operation.is(PointwiseMode::GreaterOrEqual)) {
      found_.hasRightBound |= counts(2, first) && counts(3, second);
      found_.hasLeftBound |= counts(3, first) && counts(2, second);
    } else if (operation.is(PointwiseMode::Log) && !found_.isBackward) {
      found_.statistics = resultOf(at(operation, "YDESC"));
    } else if (operation.is(PointwiseMode::Sub) && takesOneInMemory && isIn(scores_, first) && found_.isBackward) {
      if (!graph_.tensors[*second].isWritten) found_.statistics = second;
    } else if (operation.is(PointwiseMode::Add) && takesOneInMemory && isIn(scores_, first)) {
      if (graph_.tensors[*second].layout.dims[3] == found_.keys) name(found_.bias = second, "the attention's bias");
    } else if (operation.is(PointwiseMode::Mul) && takesOneInMemory) {
      const GraphTensor& factor = graph_.tensors[*second];
      const bool scalesScores = first == at(scoring_, "CDESC");
      if (scalesScores && factor.layout.dims.product() == 1) found_.scale = second;
      if (scalesScores && factor.isByValue) name(second, "the attention's scale");
      if (found_.dO && first == found_.dO && factor.layout.dims.product() > 1) found_.o = second;
    }
  }

  Graph& graph_;
  const Operation& scoring_;
  Indices scores_;
  AttentionGraph found_;
};

std::optional<AttentionGraph> fromOneOperation(const Graph& graph, const Operation& operation) {
  const GraphTensor *q = graph.tensor(operation, "QDESC"), *v = graph.tensor(operation, "VDESC");
  if (!q || !v) return std::nullopt;
  return AttentionGraph{.isBackward = operation.kind == BackendKind::AttentionBackward,
                        .masksPadding = operation.port("SEQ_LEN_KVDESC") || operation.port("CU_SEQ_LEN_KVDESC"),
                        .queries = q->layout.dims[2],
                        .keys = v->layout.dims[2],
                        .keySize = q->layout.dims[3],
                        .valueSize = v->layout.dims[3],
                        .q = at(operation, "QDESC"),
                        .k = at(operation, "KDESC"),
                        .v = at(operation, "VDESC"),
                        .o = at(operation, "ODESC"),
                        .dO = at(operation, "DODDESC"),
                        .statistics = at(operation, "STATSDESC"),
                        .dQ = at(operation, "DQDESC"),
                        .dK = at(operation, "DKDESC"),
                        .dV = at(operation, "DVDESC"),
                        .dBias = at(operation, "DBIAS_DESC")};
}

/// From cuDNN 9.21, masks, the bias and the statistics come in operations that are parts of the attention's.
void readNested(Graph& graph, AttentionGraph& found) {
  for (const Operation& operation : graph.operations) {
    if (!operation.isNested) continue;
    if (operation.kind == BackendKind::BandMask)
      (operation.port("LEFT_BOUND_DESC") ? found.hasLeftBound : found.hasRightBound) = true;
    if (const Index statistics = at(operation, "STATS_DESC"))
      graph.tensors[*(found.statistics = statistics)].role = "the attention's statistics";
    if (const Index added = operation.is(PointwiseMode::Add) ? at(operation, "BDESC") : std::nullopt;
        added && !graph.tensors[*added].isVirtual && graph.tensors[*added].layout.dims[3] == found.keys)
      graph.tensors[*(found.bias = added)].role = "the attention's bias";
  }
}

}  // namespace

std::optional<AttentionGraph> recogniseAttention(Graph& graph) {
  if (graph.operations.size() > largestAttention) return std::nullopt;
  for (const Operation& operation : graph.operations) {
    if (operation.kind == BackendKind::AttentionForward || operation.kind == BackendKind::AttentionBackward) {
      std::optional<AttentionGraph> found = fromOneOperation(graph, operation);
      if (found) readNested(graph, *found);
      return found;
    }
    if (const auto found = isMatmul(operation) ? Recogniser(graph, operation).run() : std::nullopt) return found;
  }
  return std::nullopt;
}

}  // namespace cudnncheck
