#include "checker/model/graph/graph_recipe.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "checker/api/table.h"
#include "checker/model/graph/describe_graph.h"

namespace cudnncheck {
namespace {

class Descriptors {
 public:
  explicit Descriptors(const Graph& graph) : graph_(graph) {}

  Backend ofGraph() {
    Backend descriptor{BackendKind::Graph};
    for (const Operation& operation : graph_.operations) link(descriptor, Attribute::GraphOperations, of(operation));
    return descriptor;
  }

 private:
  ObjectRef finalized(Backend descriptor) {
    descriptor.phase = Phase::Finalized;
    return objectWith({ObjectKind::Backend, ObjectState::Set, std::move(descriptor)}, {.serial = ++made_});
  }

  static void link(Backend& owner, Attribute attribute, ObjectRef part) {
    const Setting* earlier = owner.find(attribute);
    Setting setting = earlier ? *earlier : Setting{attribute, {}, {}, AttributeType::Descriptor};
    setting.values.push_back(0);
    setting.parts.push_back(std::move(part));
    owner.set(std::move(setting));
  }

  ObjectRef of(const GraphTensor& tensor, bool mayBeRagged = true) {
    if (const auto known = tensors_.find(&tensor); known != tensors_.end()) return known->second;
    Backend descriptor{BackendKind::Tensor};
    const auto set = [&](Attribute attribute, const Dims& values, AttributeType type = AttributeType::Int64) {
      descriptor.set({attribute, {values.begin(), values.end()}, {}, type});
    };
    set(Attribute::TensorType, {static_cast<int64_t>(tensor.layout.type)}, AttributeType::DataType);
    set(Attribute::Dimensions, tensor.layout.dims);
    set(Attribute::Strides, tensor.layout.strides);
    set(Attribute::Uid, {tensor.uid});
    set(Attribute::Alignment, {tensor.alignment});
    set(Attribute::IsVirtual, {tensor.isVirtual ? 1 : 0}, AttributeType::Boolean);
    set(Attribute::IsByValue, {tensor.isByValue ? 1 : 0}, AttributeType::Boolean);
    if (tensor.vectorCount > 1)
      set(Attribute::VectorCount, {tensor.vectorCount}), set(Attribute::VectorDimension, {tensor.vectorDimension});
    if (const GraphTensor* offsets = tensor.raggedOffsets && mayBeRagged ? graph_.find(*tensor.raggedOffsets) : nullptr)
      link(descriptor, Attribute::RaggedOffsets, of(*offsets, false));
    return tensors_[&tensor] = finalized(std::move(descriptor));
  }

  /// An operation holds the settings of its convolution or pointwise descriptor as if they were its own.
  ObjectRef of(const Operation& operation) {
    Backend descriptor{operation.kind}, inner;
    for (const Setting& setting : operation.settings.settings) {
      const DescriptorSpec* owner = ownerOf(setting.attribute);
      const bool isInner = owner && owner->role == DescriptorRole::Part;
      if (isInner) inner.kind = owner->kind();
      (isInner ? inner : descriptor).set(setting);
    }
    for (const AttributeSpec& attribute : findDescriptorSpec(operation.kind)->attributes)
      if (attribute.part == inner.kind && !inner.settings.empty()) link(descriptor, attribute.id(), finalized(inner));
    for (const Port& port : operation.ports) link(descriptor, port.attribute->id(), of(graph_.tensors[port.tensor]));
    return finalized(std::move(descriptor));
  }

  const Graph& graph_;
  uint64_t made_ = 0;
  std::map<const GraphTensor*, ObjectRef> tensors_;
};

/// From the innermost. A dimension of size 1 has no place of its own, and keeps to the usual ones.
std::vector<size_t> axisOrder(const Tensor& tensor) {
  std::vector<size_t> order(tensor.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t axis) { return std::pair(tensor.strides[axis], tensor.dims[axis] != 1); });
  return order;
}

void packInOrder(Tensor& tensor, const std::vector<size_t>& order) {
  tensor.strides = tensor.dims;
  for (int64_t stride = 1; const size_t axis : order) {
    tensor.strides.set(axis, stride);
    stride = times(stride, tensor.dims[axis]);
  }
}

void applyEdit(const Edit& edit, GraphTensor& tensor) {
  Tensor& layout = tensor.layout;
  std::vector<size_t> order = axisOrder(layout);
  if (edit.setting == "dataType") {
    layout.type = static_cast<DataType>(edit.value);
  } else if (edit.setting == "alignment") {
    tensor.alignment = edit.value;
  } else if (edit.setting == "virtual") {
    tensor.isVirtual = edit.value != 0;
  } else if (edit.setting == "format") {
    layout.strides = Tensor::packed(DataType::Untyped, static_cast<Format>(edit.value), layout.dims).strides;
  } else if (edit.setting == "innermost") {
    std::iota(order.rbegin(), order.rend(), 0);
    std::stable_partition(order.begin(), order.end(),
                          [&](size_t axis) { return axis == static_cast<size_t>(edit.value); });
    packInOrder(layout, order);
  } else {
    layout.dims.set(static_cast<size_t>(edit.setting.back() - '0'), edit.value);
    packInOrder(layout, order);
  }
}

}  // namespace

bool canBeBuiltAgain(const Graph& graph) {
  const auto isPlain = [](const GraphTensor& tensor) { return tensor.isUnderstood && !tensor.isReordered; };
  return graph.isUnderstood && graph.builtAt != 0 && std::ranges::all_of(graph.tensors, isPlain) &&
         std::ranges::all_of(graph.operations, [](const Operation& operation) {
           return !operation.isNested && std::ranges::all_of(operation.ports, std::mem_fn(&Port::attribute));
         });
}

Backend descriptorOf(const Graph& graph) { return Descriptors(graph).ofGraph(); }

OwnedCall finalizationOf(const Graph& graph, int64_t version) {
  OwnedCall call(*findFunction("cudnnBackendFinalize"));
  call.arguments.front().object = call.hold(objectWith({ObjectKind::Backend, ObjectState::Set, descriptorOf(graph)}));
  call.graph = &graph;
  call.version = version;
  call.thread = 1;
  return call;
}

std::string operationName(size_t place) { return fmt::format("operation {}", place); }

Graph edited(Graph graph, std::span<const Edit> edits) {
  for (const Edit& edit : edits) {
    for (GraphTensor& tensor : graph.tensors)
      if (edit.argument == uidName(tensor.uid)) applyEdit(edit, tensor);
    for (size_t place = 0; Operation & operation : graph.operations) {
      if (edit.argument != operationName(place++)) continue;
      if (edit.setting == "removed") operation.kind = BackendKind::None;
      for (Setting& setting : operation.settings.settings)
        if (edit.setting == attributeName(setting.attribute)) setting.values = {edit.value};
    }
  }
  std::erase_if(graph.operations, [](const Operation& operation) { return operation.kind == BackendKind::None; });
  return graph;
}

}  // namespace cudnncheck
