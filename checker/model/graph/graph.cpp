#include "checker/model/graph/graph.h"

#include <fmt/format.h>

#include "checker/model/hash.h"

namespace cudnncheck {
namespace {

constexpr int deepestRaggedNesting = 4;

bool isKnownOperation(BackendKind kind) {
  const DescriptorSpec* spec = findDescriptorSpec(kind);
  return spec && spec->role == DescriptorRole::Operation;
}

size_t addTensor(Graph& graph, const Object& object, int depth = 0) {
  const Backend& descriptor = *object.get<Backend>();
  const Setting* ragged = depth < deepestRaggedNesting ? descriptor.find(Attribute::RaggedOffsets) : nullptr;
  const size_t index = graph.add(tensorOf(descriptor, object.changedAt));
  if (ragged && !ragged->parts.empty() && backendOf(ragged->parts.front()))
    addTensor(graph, *ragged->parts.front(), depth + 1);
  return index;
}

void nameRole(GraphTensor& tensor, const Operation& operation, const Port& port) {
  if (!port.attribute || (!tensor.role.empty() && port.flow() != Flow::Writes)) return;
  const bool isAttention =
      operation.kind == BackendKind::AttentionForward || operation.kind == BackendKind::AttentionBackward;
  if (isAttention && port.attribute->meaning.size() <= 2)
    tensor.role = fmt::format("{} of the attention", port.attribute->meaning);
  else
    tensor.role = fmt::format("the {}'s {}", operation.name(), port.attribute->meaning);
}

void markUse(GraphTensor& tensor, const Operation& operation, const Port& port) {
  tensor.isWritten |= port.flow() == Flow::Writes;
  tensor.isRead |= port.flow() == Flow::Reads || port.flow() == Flow::Gathers;
  tensor.isGathered |= port.flow() == Flow::Gathers;
  tensor.mayOverlap |= port.flow() == Flow::Unknown || operation.settings.find(Attribute::ConcatInPlace);
  // cuDNN sizes these by the channels, and NVIDIA's own sample declares other dimensions for them.
  if (port.attribute && port.attribute->suffix == "PEER_STAT_DESCS") tensor.isUnderstood = false;
  nameRole(tensor, operation, port);
}

void markMatrices(Graph& graph, const AttentionGraph& found) {
  for (const auto index : {found.q, found.k, found.v, found.o, found.dO, found.dQ, found.dK, found.dV})
    for (GraphTensor& tensor : graph.tensors)
      tensor.isAttentionMatrix |= index && tensor.uid == graph.tensors[*index].uid && !tensor.isVirtual;
}

uint64_t fingerprintOf(const Graph& graph) {
  uint64_t hash = 0;
  for (const GraphTensor& tensor : graph.tensors) {
    hash = mixed(mixed(mixed(hash, tensor.layout), tensor.alignment), tensor.isVirtual);
    // Traces name graphs by this hash, so that of an ordinary graph must stay.
    if (tensor.vectorCount > 1 || tensor.isReordered) hash = mixed(mixed(hash, tensor.vectorCount), tensor.isReordered);
  }
  for (const Operation& operation : graph.operations) {
    hash = mixed(hash, operation.kind);
    for (const Port& port : operation.ports) hash = mixed(hash, port.tensor);
    for (const Setting& setting : operation.settings.settings)
      hash = mixed(mixed(hash, setting.attribute), Dims(setting.values));
  }
  return hash;
}

}  // namespace

int64_t GraphTensor::bytesAs(const Tensor& shape) const {
  if (raggedOffsets || !isUnderstood || shape.strides.size() != shape.rank()) return -1;
  const auto elements = Tensor{DataType::Untyped, Format::Strided, shape.dims, shape.strides}.spanBytes();
  const int64_t bits = times(elementBits(shape.type), std::max<int64_t>(vectorCount, 1));
  if (!elements || bits == 0) return -1;
  return bits % 8 == 0 ? times(*elements, bits / 8) : plus(times(*elements, bits), 7) / 8;
}

uint64_t GraphTensor::pointerAlignment() const {
  // cudnn-frontend declares 16 for everything, but scalars, lengths and offsets are loaded one by one.
  const bool isLoadedSingly =
      layout.dims.product() == 1 || ((layout.type == DataType::Int32 || layout.type == DataType::Int64) && !isWritten);
  const int64_t needed = isLoadedSingly ? std::min(alignment, elementBytes(layout.type))
                                        : std::max(alignment, isAttentionMatrix ? attentionAlignment : 0);
  return needed < 1 ? 1 : uint64_t{1} << std::countr_zero(static_cast<uint64_t>(needed));
}

bool GraphTensor::isLike(const GraphTensor& other) const {
  return std::tie(uid, layout, vectorCount, vectorDimension, alignment, isVirtual, isByValue, isReordered,
                  raggedOffsets) == std::tie(other.uid, other.layout, other.vectorCount, other.vectorDimension,
                                             other.alignment, other.isVirtual, other.isByValue, other.isReordered,
                                             other.raggedOffsets);
}

GraphTensor tensorOf(const Backend& descriptor, Site setAt) {
  GraphTensor tensor{descriptor.number(Attribute::Uid, -1),
                     {static_cast<DataType>(descriptor.number(Attribute::TensorType, 0)), Format::Strided,
                      Dims(descriptor.list(Attribute::Dimensions)), Dims(descriptor.list(Attribute::Strides))},
                     descriptor.number(Attribute::VectorCount, 1),
                     descriptor.number(Attribute::Alignment, 1),
                     descriptor.number(Attribute::IsVirtual, 0) != 0,
                     descriptor.number(Attribute::IsByValue, 0) != 0};
  tensor.setAt = setAt;
  if (tensor.vectorCount > 1) tensor.vectorDimension = descriptor.number(Attribute::VectorDimension, 1);
  tensor.isReordered = descriptor.number(Attribute::ReorderingMode, 0) != 0;
  tensor.isUnderstood =
      descriptor.phase != Phase::Filled && descriptor.list(Attribute::Dimensions).size() <= Dims::capacity;
  for (const Setting& setting : descriptor.settings) {
    const AttributeSpec* spec = findAttributeSpec(setting.attribute);
    tensor.isUnderstood &= spec && !spec->isRecent;
    if (setting.attribute != Attribute::RaggedOffsets || setting.parts.empty()) continue;
    const Backend* offsets = backendOf(setting.parts.front());
    tensor.raggedOffsets = offsets ? offsets->number(Attribute::Uid, -1) : -1;
  }
  return tensor;
}

const Port* Operation::port(std::string_view suffix) const {
  for (const Port& candidate : ports)
    if (candidate.attribute && candidate.attribute->suffix == suffix) return &candidate;
  return nullptr;
}

std::string Operation::name() const {
  if (kind == BackendKind::PointwiseOperation)
    return shortEnumName("cudnnPointwiseMode_t", settings.number(Attribute::PointwiseMode, 0));
  const DescriptorSpec* spec = findDescriptorSpec(kind);
  return spec ? std::string(spec->noun) : "unknown operation";
}

size_t Graph::add(const GraphTensor& tensor) {
  const auto like = std::find_if(tensors.begin(), tensors.end(), [&](const auto& own) { return own.isLike(tensor); });
  if (like != tensors.end()) return static_cast<size_t>(like - tensors.begin());
  tensors.push_back(tensor);
  return tensors.size() - 1;
}

void Graph::add(const Backend& descriptor) {
  Operation operation{descriptor.kind};
  std::vector<const Backend*> nested;
  isUnderstood &= isKnownOperation(descriptor.kind) && descriptor.phase != Phase::Filled;
  for (const Setting& setting : descriptor.settings) {
    const AttributeSpec* attribute = findAttributeSpec(setting.attribute);
    if (setting.parts.empty()) operation.settings.set(setting);
    if (tensors.size() + setting.parts.size() > mostGraphParts) return void(isUnderstood = false);
    for (const ObjectRef& object : setting.parts) {
      const Backend* part = backendOf(object);
      if (part && part->kind == BackendKind::Tensor)
        operation.ports.push_back({attribute, addTensor(*this, *object)});
      else if (part && attribute && attribute->part == part->kind && attribute->isRecent)
        nested.push_back(part);
      else if (part && attribute && attribute->part == part->kind)
        for (const Setting& inner : part->settings) operation.settings.set(inner);
      else
        isUnderstood = false;
    }
  }
  operations.push_back(std::move(operation));
  if (descriptor.kind == BackendKind::ReductionOperation) return;  // the tensors of its subgraph are in no memory
  for (const Backend* part : nested) {
    if (part->graph) addNested(*part->graph);
    if (part->kind != BackendKind::Softmax) continue;
    add(*part);
    operations.back().isNested = true;
  }
}

void Graph::addNested(const Graph& subgraph) {
  isUnderstood &= subgraph.isUnderstood && tensors.size() + subgraph.tensors.size() <= mostGraphParts;
  for (Operation operation : isUnderstood ? subgraph.operations : std::vector<Operation>()) {
    for (Port& port : operation.ports) {
      GraphTensor tensor = subgraph.tensors[port.tensor];
      tensor.role.clear();
      port.tensor = add(tensor);
    }
    operation.isNested = true;
    operations.push_back(std::move(operation));
  }
}

void Graph::complete() {
  for (Operation& operation : operations) {
    std::stable_sort(operation.ports.begin(), operation.ports.end(), [](const Port& a, const Port& b) {
      return a.attribute && (!b.attribute || std::less()(a.attribute, b.attribute));
    });
    for (const Port& port : operation.ports)
      for (GraphTensor& tensor : tensors)
        if (tensor.uid == tensors[port.tensor].uid) markUse(tensor, operation, port);
  }
  // The attention itself writes what its subgraph and its softmax start from.
  for (const Operation& operation : operations)
    for (const Port& port : operation.ports)
      tensors[port.tensor].isWritten |= operation.isNested && tensors[port.tensor].isVirtual;
  attention = recogniseAttention(*this);
  if (attention) markMatrices(*this, *attention);
  for (GraphTensor& offsets : tensors)
    for (const GraphTensor& ragged : tensors)
      if (ragged.raggedOffsets == offsets.uid && offsets.role.empty()) {
        offsets.role = fmt::format("the ragged offsets of uid {}", ragged.uid);
        offsets.isRead = true;
      }
  fingerprint = fingerprintOf(*this);
}

const GraphTensor* Graph::find(int64_t uid) const {
  const GraphTensor* largest = nullptr;
  for (const GraphTensor& tensor : tensors)
    if (tensor.uid == uid && (!largest || tensor.bytes() > largest->bytes())) largest = &tensor;
  return largest;
}

const GraphTensor* Graph::tensor(const Operation& operation, std::string_view suffix) const {
  const Port* port = operation.port(suffix);
  return port ? &tensors[port->tensor] : nullptr;
}

std::optional<ConvolutionPorts> convolutionPorts(const Operation& operation) {
  if (!operation.convolves()) return std::nullopt;
  const auto either = [&](std::string_view value, std::string_view gradient) {
    return operation.port(value) ? operation.port(value) : operation.port(gradient);
  };
  const ConvolutionPorts ports{either("X", "DX"), either("W", "DW"), either("Y", "DY")};
  return ports.x && ports.w && ports.y ? std::optional(ports) : std::nullopt;
}

}  // namespace cudnncheck
