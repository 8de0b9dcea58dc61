// Graphs and backend descriptors in words.
#pragma once

#include "checker/figure.h"
#include "checker/model/describe.h"
#include "checker/model/graph/graph.h"

namespace cudnncheck {

/// What a finding blames a buffer by. Most are never blamed, so it becomes text only then.
struct BufferName {
  std::string_view parameter;  // in the classic API
  std::optional<int64_t> uid;  // in a variant pack, whose workspace has neither

  [[nodiscard]] std::string text() const;
};

BufferName bufferNameOf(const Call& call, const Operand& operand);

/// "uid 2".
std::string uidName(int64_t uid);
/// "K of the attention (uid 2)", to start a sentence with. Whoever uses a framework has never seen the UID.
std::string subjectOf(const GraphTensor& tensor);
/// "uid 2, K of the attention".
std::string labelOf(const GraphTensor& tensor);
/// "half NHWC [4, 32, 16, 16], aligned to 16".
std::string describe(const GraphTensor& tensor);
/// "convolution, ADD and RELU_FWD".
std::string describe(const Graph& graph);
/// A line for each operation, unless there are more than that many, and one for each tensor in memory.
std::vector<std::string> listGraph(const Graph& graph, size_t mostOperations);
/// Unless it is too large for a picture, or the figure has one.
void drawGraph(const Graph& graph, Figure& figure);
/// "CUDNN_ATTR_TENSOR_STRIDES = [2, 1]".
std::string describe(const Setting& setting);
std::string describe(const Backend& descriptor);
/// "uid 2", or the attribute of the workspace.
std::string nameOf(const Call& call, const Operand& operand);

}  // namespace cudnncheck
