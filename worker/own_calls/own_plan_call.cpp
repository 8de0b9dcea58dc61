#include "worker/own_calls/own_plan_call.h"

namespace cudnncheck {
namespace {

int64_t roomFor(int64_t bytes) {
  return times((bytes < 0 ? bytesIfUnknown : bytes) / bufferAlignment + 1, bufferAlignment);
}

bool isVariance(const Graph& graph, int64_t uid) {
  return std::ranges::any_of(graph.operations, [&](const Operation& operation) {
    return std::ranges::any_of(operation.ports, [&](const Port& port) {
      return graph.tensors[port.tensor].uid == uid && port.attribute->suffix.find("VAR") != std::string_view::npos;
    });
  });
}

}  // namespace

OwnPlanCall::OwnPlanCall(const Graph& graph, BackendDescriptor& plan, const OwnGpu& gpu,
                         const std::map<int64_t, uint64_t>& scalars)
    : graph_(graph),
      plan_(plan),
      gpu_(gpu),
      pack_(gpu.library(), BackendKind::Pack),
      workspaceBytes_(plan.number(Attribute::PlanWorkspaceSize).value_or(0)),
      bytes_(roomFor(workspaceBytes_)) {
  for (const Operation& operation : graph.operations)
    for (const Port& port : operation.ports) {
      const GraphTensor& tensor = graph.tensors[port.tensor];
      if (!tensor.isVirtual) places_[tensor.uid].tensor = graph.find(tensor.uid);
      if (const GraphTensor* offsets = tensor.raggedOffsets ? graph.find(*tensor.raggedOffsets) : nullptr)
        places_[offsets->uid].tensor = offsets;
    }
  for (auto& [uid, place] : places_) {
    place.offset = std::exchange(bytes_, plus(bytes_, roomFor(place.tensor->bytes())));
    if (scalars.contains(uid)) place.value = {scalars.at(uid)};
  }
}

bool OwnPlanCall::place(Word base) {
  base_ = base;
  std::vector<int64_t> uids;
  std::vector<Word> pointers;
  for (const auto& [uid, place] : places_) {
    uids.push_back(uid);
    pointers.push_back(place.tensor->isByValue ? toWord(place.value.data()) : base + static_cast<Word>(place.offset));
  }
  return pack_.fillPack(uids, pointers, base);
}

bool OwnPlanCall::launch() {
  return gpu_.library().call("cudnnBackendExecute", gpu_.handle(), plan_.address(), pack_.address()) == 0;
}

std::vector<OwnBuffer> OwnPlanCall::buffers() const {
  using enum OwnBuffer::Use;
  std::vector<OwnBuffer> all{{base_, workspaceBytes_, DataType::Untyped, Scratch}};
  for (const auto& [uid, place] : places_)
    if (const GraphTensor& tensor = *place.tensor; !tensor.isByValue)
      all.push_back({base_ + static_cast<Word>(place.offset), tensor.bytes(), tensor.layout.type,
                     tensor.isWritten          ? Output
                     : isVariance(graph_, uid) ? Variance
                                               : Input});
  return all;
}

const BackendDescriptor* buildWithHandle(Backend& model, GraphBuilder& builder) {
  model.set({Attribute::GraphHandle, {}, {}, AttributeType::Handle});
  return builder.build(&model);
}

}  // namespace cudnncheck
