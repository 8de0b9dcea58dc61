// An operation graph as plain values, which outlive the descriptors that it was built from.
#pragma once

#include <optional>
#include <string>

#include "checker/model/object.h"

namespace cudnncheck {

/// The pointwise modes that the model reasons about.
enum class PointwiseMode : int32_t {
  Add = 0,
  Mul = 1,
  Sub = 9,
  Exp = 13,
  Log = 15,
  Greater = 302,
  GreaterOrEqual = 303,
  Index = 501,
  Select = 601,
};

struct GraphTensor {
  int64_t uid = -1;
  Tensor layout;  // its dimensions count vectors
  int64_t vectorCount = 1;
  int64_t alignment = 1;
  bool isVirtual = false;
  bool isByValue = false;
  bool isUnderstood = true;              // false if an attribute is newer than cuDNN 9.19, or its extent is not its own
  std::optional<int64_t> raggedOffsets;  // their UID
  Site setAt = 0;
  bool isReordered = false;
  int64_t vectorDimension = 1;

  // Derived by Graph::complete, for all tensors of one UID together.
  bool isWritten = false;
  bool isRead = false;
  bool isGathered = false;
  bool mayOverlap = false;         // an operation puts it into another tensor's memory, or shares it on purpose
  bool isAttentionMatrix = false;  // Q, K, V or O, or the gradient of one
  std::string role;                // "the convolution's filter"

  /// The least that it spans in that layout; -1 if that depends on device memory or is unknown.
  [[nodiscard]] int64_t bytesAs(const Tensor& shape) const;
  [[nodiscard]] int64_t bytes() const { return bytesAs(layout); }
  /// No engine can do without a pointer for it.
  [[nodiscard]] bool isIndispensable() const { return (isWritten || isGathered) && isUnderstood && !mayOverlap; }
  /// What its declared alignment asks of a pointer: a power of two.
  [[nodiscard]] uint64_t pointerAlignment() const;
  /// Whether two descriptors say the same.
  [[nodiscard]] bool isLike(const GraphTensor& other) const;
};

GraphTensor tensorOf(const Backend& descriptor, Site setAt);

struct Port {
  const AttributeSpec* attribute;  // null if it is newer than the table
  size_t tensor;

  [[nodiscard]] Flow flow() const { return attribute ? attribute->flow : Flow::Unknown; }
};

struct Operation {
  BackendKind kind = BackendKind::None;
  std::vector<Port> ports;  // in the table's order, which starts with the main input
  Backend settings;         // its own, and those of the descriptor of settings that it names
  bool isNested = false;    // it is a part of the attention before it: its softmax, or in its subgraph

  [[nodiscard]] bool is(PointwiseMode mode) const {
    return kind == BackendKind::PointwiseOperation &&
           settings.number(Attribute::PointwiseMode, 0) == static_cast<int64_t>(mode);
  }
  [[nodiscard]] bool convolves() const {
    return kind == BackendKind::ConvolutionForward || kind == BackendKind::ConvolutionBackwardData ||
           kind == BackendKind::ConvolutionBackwardFilter;
  }
  /// By the end of its attribute's name.
  [[nodiscard]] const Port* port(std::string_view suffix) const;
  /// "convolution", "RELU_FWD".
  [[nodiscard]] std::string name() const;
};

/// A graph that computes attention, be it as one operation or as many.
struct AttentionGraph {
  bool isBackward = false;
  bool masksPadding = false;
  bool hasLeftBound = false;   // a sliding window
  bool hasRightBound = false;  // a causal mask
  int64_t queries = 0, keys = 0, keySize = 0, valueSize = 0;
  std::optional<size_t> q, k, v, o, dO, statistics;
  std::optional<size_t> bias, dQ, dK, dV, dBias;
  std::optional<size_t> scale;  // of the scores, where an operation of its own applies it
};

/// Attention's kernels load this many bytes at a time.
inline constexpr int64_t attentionAlignment = 16;

/// Far more than any engine takes. Larger graphs and packs are passed on unchecked.
inline constexpr size_t mostGraphParts = 1024;

struct Graph : std::enable_shared_from_this<Graph> {
  std::vector<GraphTensor> tensors;  // one for each different descriptor, so a UID may have several
  std::vector<Operation> operations;
  bool isUnderstood = true;  // false if it has a part that is unknown, and so perhaps more tensors
  Site builtAt = 0;
  bool builtByLibrary = false;  // not by the executable
  int32_t device = -1;

  // Derived by `complete`.
  std::optional<AttentionGraph> attention;
  uint64_t fingerprint = 0;

  /// Returns its index, which is that of an earlier one if that is like it.
  size_t add(const GraphTensor& tensor);
  /// Adds an operation with its tensors.
  void add(const Backend& descriptor);
  /// Adds the operations that change the scores of the latest attention.
  void addNested(const Graph& subgraph);
  void complete();

  /// Of Q, K or V of its attention: whether a head's elements lie side by side. K and V may be transposed.
  [[nodiscard]] bool hasDenseHeads(size_t index) const {
    const Dims& strides = tensors[index].layout.strides;
    return strides[3] == 1 || (index != attention->q && strides[2] == 1);
  }
  /// The largest of that UID.
  [[nodiscard]] const GraphTensor* find(int64_t uid) const;
  [[nodiscard]] const GraphTensor* tensor(const Operation& operation, std::string_view suffix) const;
};

/// The three tensors of a convolution in any direction, or their gradients.
struct ConvolutionPorts {
  const Port *x, *w, *y;
};
std::optional<ConvolutionPorts> convolutionPorts(const Operation& operation);

/// Finds the attention in a graph, and names its tensors' roles.
std::optional<AttentionGraph> recogniseAttention(Graph& graph);

}  // namespace cudnncheck
