#include "checker/deep/uses.h"

#include "checker/deep/event.h"
#include "checker/model/extent.h"
#include "checker/model/graph/execution.h"
#include "checker/model/scalar.h"

namespace cudnncheck {
namespace {

bool isLiveBuffer(const Argument& argument) { return argument.isLive() && !argument.memory.isPlainHost(); }

bool isMaxPooling(const Call& call) {
  const auto* pooling = call.get<Pooling>(arg::poolingDesc);
  return pooling && pooling->takesMaximum();
}

SavedForBackward savedForBackwardOf(const Call& call, const Param& param) {
  const bool isKept = param.isCalled(arg::reserveSpace) || param.isCalled(arg::savedMean) ||
                      param.isCalled(arg::savedInvVariance) || (param.isCalled(arg::y) && isMaxPooling(call));
  if (!isKept || call.function->purpose != Purpose::Compute) return SavedForBackward::None;
  return call.function->isBackward() ? SavedForBackward::Used : SavedForBackward::Made;
}

bool isRead(const Call& call, const Param& param, const BufferUse& use) {
  constexpr int64_t accumulates = 0;                            // CUDNN_WGRAD_MODE_ADD
  if (call.function->purpose == Purpose::Search) return false;  // it only takes the time
  if (param.beta) return scalarValue(call, call.param(param.beta)).value_or(0) != 0;
  if (param.weight) return scalarValue(call, call.param(param.weight)) != 0.0;
  if (use.isScratch && param.writes()) return use.saved == SavedForBackward::Used;
  if (param.writes() && call.has(arg::addGrad)) return call.integer(arg::addGrad) == accumulates;
  // With a factor of 1 the old running statistics get no weight, and that is how a first call is meant to be made.
  if (param.writes() && call.has(arg::exponentialAverageFactor) && call.real(arg::exponentialAverageFactor) == 1)
    return false;
  return param.access != Access::Write && param.presence != Presence::IfNeeded ? true
                                                                               : use.saved == SavedForBackward::Used;
}

BufferUse useOf(const Call& call, const Param& param) {
  BufferUse use{&call[param], param.index, {param.name.text()}, layoutOf(call, param)};
  const Param* source = extentSource(call, param);
  use.isWritten = param.writes();
  use.isScratch = param.isCalled(arg::workSpace) || param.isCalled(arg::reserveSpace) || param.name == arg::temp ||
                  param.name == arg::temp2;
  const auto* steps = source ? call.get<RnnData>(*source) : nullptr;
  use.isPadded = (steps && steps->layout != RnnLayout::Packed &&
                  std::any_of(steps->lengths.begin(), steps->lengths.end(),
                              [&](int64_t length) { return length < steps->steps; })) ||
                 (source && source->role == Role::Number) || call.has(arg::attnDesc) || call.has(arg::ctcLossDesc);
  use.beta = param.beta;
  use.saved = savedForBackwardOf(call, param);
  use.isRead = isRead(call, param, use);
  return use;
}

/// A second operand that is scaled by 0 only fills its place, as when PyTorch fuses a convolution with a ReLU.
bool isRead(const Graph& graph, const GraphTensor& tensor) {
  if (tensor.isWritten) return false;
  bool isScaledAway = false;
  for (const Operation& operation : graph.operations)
    for (const Port& port : operation.ports) {
      if (graph.tensors[port.tensor].uid != tensor.uid) continue;
      isScaledAway = operation.kind == BackendKind::PointwiseOperation &&
                     operation.settings.number(Attribute::PointwiseAlpha2, 1) == 0 && &port == operation.port("BDESC");
      if (!isScaledAway) return true;
    }
  return !isScaledAway;
}

/// Masks, lengths and pages make a graph skip parts of its tensors.
bool skipsParts(const Graph& graph) {
  return graph.attention || !graph.isUnderstood ||
         std::any_of(graph.tensors.begin(), graph.tensors.end(), [](const GraphTensor& tensor) {
           return !tensor.isVirtual && (tensor.layout.type == DataType::Int32 || tensor.layout.type == DataType::Int64);
         });
}

}  // namespace

std::vector<BufferUse> usesOf(const Call& call) {
  std::vector<BufferUse> uses;
  uses.reserve(call.function->deviceData.size() + call.operands.size());
  for (const Param& param : call.function->deviceData)
    if (isLiveBuffer(call[param])) uses.push_back(useOf(call, param));
  if (call.function->step != Step::Run || Settings(call).isWarmUp()) return uses;
  const bool isPadded = !call.graph || skipsParts(*call.graph);
  for (const Operand& operand : call.operands) {
    const GraphTensor* tensor = operand.tensor;
    if (!isLiveBuffer(operand) || (tensor && (tensor->isByValue || tensor->mayOverlap))) continue;
    const bool isScratch = isWorkspace(call, operand);
    const auto place = call.arguments.size() + static_cast<size_t>(&operand - call.operands.data());
    uses.push_back({&operand, place, bufferNameOf(call, operand), layoutOf(call, operand),
                    tensor && call.graph && isRead(*call.graph, *tensor), isScratch || (tensor && tensor->isWritten),
                    isScratch, isPadded});
  }
  return uses;
}

/// A CTC loss gives no gradient to the steps past a sequence's length. RNNs and attention do fill their padding.
std::vector<std::pair<uint64_t, int64_t>> partsLeftAlone(const Call& call, const BufferUse& use) {
  constexpr size_t mostParts = 16384;
  std::vector<std::pair<uint64_t, int64_t>> parts;
  if (!call.has(arg::gradients) || use.argument != &call[arg::gradients] || !use.layout || use.layout->strides[2] != 1)
    return parts;
  const Tensor& layout = *use.layout;
  const Values lengths = call[arg::inputLengths].values;
  const int64_t element = elementBytes(layout.type);
  for (size_t sequence = 0; sequence < lengths.size(); ++sequence)
    for (int64_t step = std::max<int64_t>(lengths[sequence], 0); step < layout.dims[0] && parts.size() < mostParts;
         ++step)
      parts.emplace_back(
          use.address() + static_cast<uint64_t>(element * (step * layout.strides[0] +
                                                           static_cast<int64_t>(sequence) * layout.strides[1])),
          element * layout.dims[2]);
  return parts;
}

uint64_t streamOf(const Call& call) {
  const std::optional<uint64_t> stream = call.stream();
  return stream ? streamOf(*stream, call.thread) : 0;
}

}  // namespace cudnncheck
