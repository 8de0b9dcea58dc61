#include "checker/model/size_axes.h"

#include <fmt/format.h>

#include "checker/model/graph/describe_graph.h"

namespace cudnncheck {
namespace {

using Kind = SizeAxis::Kind;

struct NamedTensor {
  std::string argument;
  const Tensor* layout;
  bool isFilter = false;
  Dims steps;                      // of a window's output: the stride in each spatial dimension
  const Tensor* source = nullptr;  // and the window's input
};

class Collector {
 public:
  void add(Kind kind, std::string_view name, int64_t size, const NamedTensor& tensor, size_t dimension,
           int64_t step = 1) {
    if (size <= 1) return;
    auto axis = std::ranges::find_if(axes, [&](const SizeAxis& any) { return any.name == name && any.size == size; });
    if (axis == axes.end()) axis = axes.insert(axes.end(), {kind, std::string(name), size});
    axis->members.push_back({tensor.argument, dimension, tensor.layout->dims[dimension], std::max<int64_t>(step, 1),
                             tensor.layout->strides[dimension] == 1});
  }

  /// As N, C, D, H, W. With groups, the channels of a filter are not those of its input.
  void addImage(const NamedTensor& tensor, bool hasGroups) {
    const Dims& dims = tensor.layout->dims;
    for (size_t dimension = 0; dimension < dims.size(); ++dimension) {
      const size_t fromEnd = dims.size() - 1 - dimension;
      if (dimension == 0 && !tensor.isFilter) {
        add(Kind::Batch, "the batch", dims[0], tensor, 0);
      } else if (dimension <= 1) {
        if (!hasGroups) add(Kind::Channels, "the number of channels", dims[dimension], tensor, dimension);
      } else if (!tensor.isFilter && fromEnd < 3) {
        const bool follows = tensor.source && dims[dimension] > 1;
        add(Kind::Spatial, std::array{"the width", "the height", "the depth"}.at(fromEnd),
            follows ? tensor.source->dims[dimension] : dims[dimension], tensor, dimension,
            follows ? tensor.steps[dimension - 2] : 1);
      }
    }
  }

  /// The last two dimensions may have changed places.
  void addMatrices(const NamedTensor& tensor, const std::optional<AttentionGraph>& attention) {
    const Dims& dims = tensor.layout->dims;
    for (size_t dimension = 0; dimension < dims.size(); ++dimension) {
      const int64_t size = dims[dimension];
      if (dimension + 2 < dims.size() && dimension == 0)
        add(Kind::Batch, "the batch", size, tensor, dimension);
      else if (dimension + 2 < dims.size())
        add(attention ? Kind::Heads : Kind::Other,
            attention ? "the number of heads" : fmt::format("dimension {}", dimension), size, tensor, dimension);
      else if (!attention)
        add(Kind::OfMatrix, "the matrices' dimension", size, tensor, dimension);
      else if (size == attention->keySize || size == attention->valueSize)
        add(Kind::HeadSize, "the head size", size, tensor, dimension);
      else
        add(Kind::Length, "the sequence length", size, tensor, dimension);
    }
  }

  std::vector<SizeAxis> axes;
};

/// The others hold sizes of their own.
bool isFreeOfSizes(ObjectKind kind) {
  using enum ObjectKind;
  constexpr std::array kinds{Handle, Tensor,   Filter,       Convolution, Pooling, Activation,
                             Lrn,    OpTensor, ReduceTensor, Dropout,     CtcLoss};
  return std::ranges::find(kinds, kind) != kinds.end();
}

bool hasSpatialSizeOf(const Tensor& tensor, const Tensor& other) {
  return tensor.rank() == other.rank() && tensor.rank() > 2 &&
         std::equal(tensor.dims.begin() + 2, tensor.dims.end(), other.dims.begin() + 2);
}

}  // namespace

std::vector<Edit> SizeAxis::editsFor(int64_t newSize) const {
  std::vector<Edit> edits;
  for (const Member& member : members)
    edits.push_back(
        {member.argument, fmt::format("dim{}", member.dimension), member.size - (size - newSize) / member.step});
  return edits;
}

std::vector<SizeAxis> sizeAxesOf(const Call& call) {
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  const auto* pooling = call.get<Pooling>(arg::poolingDesc);
  const Tensor *x = call.tensor(arg::xDesc), *w = call.tensor(arg::wDesc), *y = call.tensor(arg::yDesc);
  Collector collector;
  for (const Param& param : call.function->objects) {
    if (!isFreeOfSizes(param.object)) return {};
    const auto* layout = call[param].used ? call.get<Tensor>(param) : nullptr;
    if (!layout) continue;
    NamedTensor tensor{std::string(param.name.text()), layout, param.object == ObjectKind::Filter};
    if ((convolution || pooling) && x && y && hasSpatialSizeOf(*layout, *y) && !hasSpatialSizeOf(*x, *y))
      tensor.steps = convolution ? convolution->strides : pooling->strides, tensor.source = x;
    if (!call.has(arg::ctcLossDesc))
      collector.addImage(tensor, x && w && x->dims[1] != w->dims[1]);
    else
      for (size_t dimension = 0; const char* name : {"the number of steps", "the batch", "the number of classes"})
        collector.add(dimension == 1 ? Kind::Batch : Kind::Other, name, layout->dims[dimension], tensor, dimension),
            ++dimension;
  }
  return collector.axes;
}

std::vector<SizeAxis> sizeAxesOf(const Graph& graph) {
  const auto& all = graph.operations;
  const bool multiplies =
      graph.attention || std::ranges::count(all, BackendKind::MatmulOperation, &Operation::kind) != 0;
  const auto convolving = std::ranges::find_if(all, &Operation::convolves);
  const GraphTensor *x = nullptr, *w = nullptr, *y = nullptr;
  if (const auto ports = convolving == all.end() ? std::nullopt : convolutionPorts(*convolving))
    x = &graph.tensors[ports->x->tensor], w = &graph.tensors[ports->w->tensor], y = &graph.tensors[ports->y->tensor];
  Collector collector;
  for (const GraphTensor& own : graph.tensors) {
    if (own.raggedOffsets) return {};
    NamedTensor tensor{uidName(own.uid), &own.layout, w && own.uid == w->uid};
    if (x && hasSpatialSizeOf(own.layout, y->layout) && !hasSpatialSizeOf(own.layout, x->layout))
      tensor.steps = Dims(convolving->settings.list(Attribute::FilterStrides)), tensor.source = &x->layout;
    if (multiplies)
      collector.addMatrices(tensor, graph.attention);
    else
      collector.addImage(tensor, x && x->layout.dims[1] != w->layout.dims[1]);
  }
  return collector.axes;
}

std::optional<int64_t> Bisection::next() const {
  constexpr int64_t granule = 32;
  if (isUnrelated_ || accepted_ + 1 >= refused_) return std::nullopt;
  // The first try keeps what the size is a multiple of, so that only its being large is in question.
  if (accepted_ == 0) return granule + given_ % granule;
  // Limits are mostly a power of two or one less, and round sizes are the least likely to be refused for another
  // reason.
  constexpr int64_t leastOddLimit = int64_t{1} << 15;
  if (refused_ >= leastOddLimit && std::has_single_bit(static_cast<uint64_t>(refused_))) return refused_ - 1;
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(accepted_ ^ (refused_ - 1))));
  return (refused_ - 1) / step * step;
}

void Bisection::note(int64_t size, bool isAccepted) {
  isUnrelated_ = accepted_ == 0 && !isAccepted;
  if (!isUnrelated_) (isAccepted ? accepted_ : refused_) = size;
}

}  // namespace cudnncheck
