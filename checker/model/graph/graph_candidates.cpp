// The graphs near one that cuDNN cannot run.
#include <fmt/format.h>

#include <set>

#include "checker/model/convolution.h"
#include "checker/model/describe.h"
#include "checker/model/fix_candidates.h"
#include "checker/model/graph/describe_graph.h"
#include "checker/model/graph/graph_recipe.h"
#include "checker/model/size_axes.h"

namespace cudnncheck {
namespace {

constexpr int64_t vectorBytes = 16;

Edit typeEdit(std::string argument, std::string setting, DataType type) {
  const auto value = static_cast<int64_t>(type);
  return {std::move(argument), std::move(setting), value, enumName("cudnnDataType_t", value)};
}

/// The one that the others are fused to.
bool isMain(const Operation& operation) {
  return operation.kind != BackendKind::PointwiseOperation && operation.kind != BackendKind::ReductionOperation &&
         operation.kind != BackendKind::Reshape;
}

class GraphChanges {
 public:
  explicit GraphChanges(const Graph& graph) : graph_(graph) {
    const auto main = std::ranges::find_if(graph.operations, isMain);
    main_ = main == graph.operations.end() ? 0 : static_cast<size_t>(main - graph.operations.begin());
    for (const GraphTensor& tensor : graph.tensors)
      if (!tensor.isVirtual && holdsData(tensor) && dataType_ == DataType::Untyped && (tensor.isGathered || !gathers()))
        dataType_ = tensor.layout.type;
  }

  std::vector<Change> changes() && {
    align();
    changePrecision(precisionFor(dataType_));
    changeLayouts();
    for (const DataType type : {dataType_, DataType::Float, DataType::Half, DataType::BFloat16}) changeType(type);
    for (const int64_t multiple : {4, 8, 16, 32}) pad(multiple);
    if (!graph_.attention || mainIs(BackendKind::AttentionForward, BackendKind::AttentionBackward)) dropFusions();
    return std::move(changes_);
  }

 private:
  void add(Change::Kind kind, std::string text, std::vector<Edit> edits) {
    if (!edits.empty() && std::ranges::find(changes_, text, &Change::text) == changes_.end())
      changes_.push_back({kind, std::move(text), std::move(edits)});
  }

  [[nodiscard]] bool mainIs(BackendKind forward, BackendKind backward) const {
    return !graph_.operations.empty() &&
           (graph_.operations[main_].kind == forward || graph_.operations[main_].kind == backward);
  }

  [[nodiscard]] bool gathers() const {
    return std::ranges::any_of(graph_.tensors, [](const GraphTensor& any) { return any.isGathered && !any.isVirtual; });
  }

  /// The real tensors among those that are edited, by their roles.
  [[nodiscard]] std::string named(const std::vector<Edit>& edits, std::string_view many) const {
    constexpr size_t mostNamed = 5;
    std::vector<std::string> names;
    for (const GraphTensor& tensor : graph_.tensors)
      if (!tensor.isVirtual && std::ranges::count(edits, uidName(tensor.uid), &Edit::argument) != 0)
        names.push_back(subjectOf(tensor));
    if (names.empty()) return "the virtual tensors";
    return names.size() > mostNamed ? std::string(many) : joinedWithAnd(names);
  }

  /// Statistics, and a normalization's parameters, which are float beside narrower data.
  [[nodiscard]] bool holdsStatistics(const GraphTensor& tensor) const {
    if (graph_.attention)
      return graph_.attention->statistics && graph_.tensors[*graph_.attention->statistics].uid == tensor.uid;
    for (const Operation& operation : graph_.operations)
      for (const Port& port : operation.ports)
        for (const std::string_view word : {"MEAN", "VAR", "INVSTD", "INV_STD", "SUM", "EPSILON", "FACTOR"})
          if (graph_.tensors[port.tensor].uid == tensor.uid &&
              port.attribute->suffix.find(word) != std::string_view::npos)
            return true;
    return false;
  }

  [[nodiscard]] bool holdsData(const GraphTensor& tensor) const {
    const DataType type = tensor.layout.type;
    if (const auto& attention = graph_.attention) {
      const auto is = [&](std::optional<size_t> index) { return index && graph_.tensors[*index].uid == tensor.uid; };
      return tensor.isAttentionMatrix || is(attention->bias) || is(attention->dBias);
    }
    const bool hasNoIndices =
        gathers() || mainIs(BackendKind::NormalizationForward, BackendKind::NormalizationBackward);
    const bool mayBeIndex =
        type == DataType::Int64 || type == DataType::Boolean || (type == DataType::Int32 && !hasNoIndices);
    return !tensor.isByValue && !holdsStatistics(tensor) && (tensor.isGathered || !mayBeIndex);
  }

  void align() {
    std::vector<Edit> edits;
    for (const GraphTensor& tensor : graph_.tensors)
      if (tensor.alignment < vectorBytes && !tensor.isByValue)
        edits.push_back({uidName(tensor.uid), "alignment", vectorBytes});
    add(Change::Alignment, fmt::format("align {} to 16 bytes, and declare that", named(edits, "every tensor")), edits);
  }

  /// Only the products compute in int32. Comparisons and indices in attention have types of their own.
  [[nodiscard]] std::vector<Edit> precisionEdits(DataType type) const {
    std::vector<Edit> edits;
    for (size_t place = 0; place < graph_.operations.size(); ++place) {
      const Operation& operation = graph_.operations[place];
      const bool multiplies = operation.convolves() || operation.kind == BackendKind::MatmulOperation;
      const DataType wanted = type == DataType::Int32 && !multiplies ? DataType::Float : type;
      for (const Attribute attribute :
           {Attribute::ConvolutionComputeType, Attribute::MatmulComputeType, Attribute::PointwisePrecision,
            Attribute::ReductionComputeType, Attribute::ResampleComputeType}) {
        const auto current = static_cast<DataType>(operation.settings.number(attribute, static_cast<int64_t>(wanted)));
        const bool isOwn = !multiplies && (current == DataType::Boolean || (graph_.attention && isInteger(current)));
        if (current != wanted && !isOwn)
          edits.push_back(typeEdit(operationName(place), attributeName(attribute), wanted));
      }
    }
    return edits;
  }

  void changePrecision(DataType type) {
    add(Change::Precision, fmt::format("make the compute type {}", typeName(type)), precisionEdits(type));
  }

  void changeFormat(Format format) {
    std::vector<Edit> edits;
    for (const GraphTensor& tensor : graph_.tensors) {
      const Tensor& layout = tensor.layout;
      if (layout.rank() < 4 && format == Format::Nhwc) return;
      if (layout.strides != Tensor::packed(DataType::Untyped, format, layout.dims).strides && !tensor.raggedOffsets)
        edits.push_back({uidName(tensor.uid), "format", static_cast<int64_t>(format),
                         enumName("cudnnTensorFormat_t", static_cast<int64_t>(format))});
    }
    add(Change::Layout,
        fmt::format("make {} {}", named(edits, "every tensor"),
                    format == Format::Nhwc ? "packed NHWC" : "fully packed, with the last dimension innermost"),
        edits);
  }

  /// `axisOf` gives the dimension that is to be innermost, or nothing for a tensor that stays as it is.
  template <class AxisOf>
  [[nodiscard]] std::vector<Edit> innermostEdits(const AxisOf& axisOf) const {
    std::vector<Edit> edits;
    for (const GraphTensor& tensor : graph_.tensors)
      if (const std::optional<size_t> axis = tensor.raggedOffsets ? std::nullopt : axisOf(tensor))
        edits.push_back({uidName(tensor.uid), "innermost", static_cast<int64_t>(*axis)});
    const Graph changed = edited(graph_, edits);
    std::erase_if(edits, [&](const Edit& edit) {
      return std::ranges::equal(graph_.tensors, changed.tensors, [&](const GraphTensor& a, const GraphTensor& b) {
        return uidName(a.uid) != edit.argument || a.layout == b.layout;
      });
    });
    return edits;
  }

  /// cudnn-frontend describes K and V the way round that their matmul takes them.
  static size_t headAxisOf(const GraphTensor& tensor, const AttentionGraph& attention) {
    const auto isHeadSize = [&](size_t axis) {
      return tensor.layout.dims[axis] == attention.keySize || tensor.layout.dims[axis] == attention.valueSize;
    };
    return isHeadSize(2) && (!isHeadSize(3) || (tensor.layout.strides[2] == 1 && tensor.isGathered)) ? 2 : 3;
  }

  void changeLayouts() {
    using Axis = std::optional<size_t>;
    if (const auto& attention = graph_.attention) {
      const auto edits = innermostEdits([&](const GraphTensor& tensor) {
        return tensor.isAttentionMatrix
                   ? Axis(headAxisOf(tensor, *attention))
                   : (!tensor.isVirtual && (holdsData(tensor) || holdsStatistics(tensor)) ? Axis(3) : Axis());
      });
      return add(Change::Layout,
                 fmt::format("make {} fully packed, with each head's elements side by side",
                             named(edits, "the attention's tensors")),
                 edits);
    }
    for (const Format format : {Format::Nhwc, Format::Nchw}) changeFormat(format);
    const GraphTensor* second = graph_.tensor(graph_.operations[main_], "BDESC");
    if (!second || graph_.operations[main_].kind != BackendKind::MatmulOperation || second->layout.rank() < 2) return;
    add(Change::Layout,
        fmt::format("make {} column-major and the rest row-major, all fully packed", subjectOf(*second)),
        innermostEdits([&](const GraphTensor& tensor) {
          return Axis(tensor.layout.rank() - (tensor.uid == second->uid ? 2 : 1));
        }));
  }

  void changeType(DataType type) {
    if (type == DataType::Untyped || (isInteger(type) && elementBits(type) > 8)) return;
    std::vector<Edit> data, wide;
    for (const GraphTensor& tensor : graph_.tensors) {
      const DataType current = tensor.layout.type;
      const bool feedsProduct =
          tensor.isVirtual &&
          (graph_.attention ? current == dataType_ && (tensor.isGathered || elementBits(current) <= 16)
                            : tensor.isGathered);
      const bool isData = feedsProduct || (!tensor.isVirtual && holdsData(tensor));
      const bool isWide = !isData && (holdsStatistics(tensor) ||
                                      (tensor.isVirtual && !graph_.attention && holdsData(tensor) && !isInteger(type)));
      if (isData && current != type) data.push_back(typeEdit(uidName(tensor.uid), "dataType", type));
      if (isWide && current != widened(type)) wide.push_back(typeEdit(uidName(tensor.uid), "dataType", widened(type)));
    }
    const DataType precision = precisionFor(type);
    const std::vector<Edit> precisions = data.empty() ? std::vector<Edit>() : precisionEdits(precision);
    std::vector<std::string> parts;
    if (!data.empty()) parts.push_back(fmt::format("{} {}", named(data, "all of the data"), typeName(type)));
    if (!wide.empty()) parts.push_back(fmt::format("{} {}", named(wide, "the statistics"), typeName(widened(type))));
    if (!precisions.empty()) parts.push_back(fmt::format("the compute type {}", typeName(precision)));
    data.insert(data.end(), wide.begin(), wide.end());
    data.insert(data.end(), precisions.begin(), precisions.end());
    add(Change::Type, fmt::format("make {}", fmt::join(parts, ", with ")), data);
  }

  /// Zeros change nothing in a product, but they would in a mean.
  void pad(int64_t multiple) {
    const Operation& main = graph_.operations[main_];
    if (!graph_.attention && !main.convolves() && main.kind != BackendKind::MatmulOperation) return;
    std::vector<Edit> edits;
    std::vector<std::string> steps;
    std::string name;
    for (const SizeAxis& axis : sizeAxesOf(graph_)) {
      using enum SizeAxis::Kind;
      const bool isRow = axis.kind == OfMatrix && std::ranges::any_of(axis.members, &SizeAxis::Member::isInnermost);
      const int64_t padded = (axis.size + multiple - 1) / multiple * multiple;
      if ((axis.kind != Channels && axis.kind != HeadSize && !isRow) || padded == axis.size) continue;
      std::ranges::copy(axis.editsFor(padded), std::back_inserter(edits));
      steps.push_back(fmt::format("from {} to {}", axis.size, padded));
      name = axis.kind == Channels ? "the channels" : (isRow ? "the matrices" : "each head");
    }
    add(Change::Padding, fmt::format("pad {} with zeros {}", name, joinedWithAnd(steps)), edits);
  }

  [[nodiscard]] bool isUsedBy(const std::set<size_t>& operations, size_t tensor, bool asOutput) const {
    return std::ranges::any_of(operations, [&](size_t place) {
      return std::ranges::any_of(graph_.operations[place].ports, [&](const Port& port) {
        return graph_.tensors[port.tensor].uid == graph_.tensors[tensor].uid &&
               (port.flow() == Flow::Writes) == asOutput;
      });
    });
  }

  /// The virtual tensors at the cut get memory, as that type.
  void keepOnly(const std::set<size_t>& kept, DataType type) {
    std::vector<Edit> edits;
    std::vector<std::string> names, cut;
    std::set<size_t> dropped;
    for (size_t place = 0; place < graph_.operations.size(); ++place) {
      if (kept.contains(place)) continue;
      dropped.insert(place);
      edits.push_back({operationName(place), "removed", 1});
      names.push_back(graph_.operations[place].name());
    }
    for (size_t index = 0; index < graph_.tensors.size(); ++index) {
      const GraphTensor& tensor = graph_.tensors[index];
      const bool crosses = isUsedBy(kept, index, true) ? isUsedBy(dropped, index, false) : isUsedBy(kept, index, false);
      if (!tensor.isVirtual || !crosses) continue;
      edits.push_back({uidName(tensor.uid), "virtual", 0});
      edits.push_back(typeEdit(uidName(tensor.uid), "dataType", type));
      cut.push_back(uidName(tensor.uid));
    }
    add(Change::Fusion,
        fmt::format("do {} outside this graph{}", joinedWithAnd(names),
                    cut.empty() ? "" : fmt::format(", with {} in memory as {}", joinedWithAnd(cut), typeName(type))),
        edits);
  }

  /// One operation after another from the end, and then from the start.
  void dropFusions() {
    constexpr size_t mostOperations = 16;
    if (graph_.operations.size() > mostOperations) return;
    std::set<size_t> kept;
    for (size_t place = 0; place < graph_.operations.size(); ++place) kept.insert(place);
    for (const bool fromEnd : {true, false}) {
      const auto isOutermost = [&](size_t place) {
        return place != main_ && std::ranges::none_of(graph_.operations[place].ports, [&](const Port& port) {
                 return (port.flow() == Flow::Writes) == fromEnd && isUsedBy(kept, port.tensor, !fromEnd);
               });
      };
      for (auto next = std::ranges::find_if(kept, isOutermost); next != kept.end();
           next = std::ranges::find_if(kept, isOutermost)) {
        kept.erase(next);
        keepOnly(kept, dataType_);
        if (isInteger(dataType_) || dataType_ == DataType::Double) keepOnly(kept, DataType::Float);
      }
    }
  }

  const Graph& graph_;
  size_t main_ = 0;
  DataType dataType_ = DataType::Untyped;  // of the main operation's inputs
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> possibleChanges(const Graph& graph) { return GraphChanges(graph).changes(); }

}  // namespace cudnncheck
