#include "checker/model/graph/execution.h"

#include "checker/model/graph/building.h"

namespace cudnncheck {
namespace {

const Backend* ofKind(BackendKind kind, const Backend* descriptor) {
  return descriptor && descriptor->kind == kind ? descriptor : nullptr;
}

Tensor shapeOf(const Backend& pack, const GraphTensor& tensor) {
  return overridingLayout(pack, tensor.uid, tensor.layout.type).value_or(tensor.layout);
}

bool isOnDevice(const Operand& operand) { return operand.used && operand.bits != 0 && !operand.isByValue; }

}  // namespace

const Backend* planOf(const Settings& call) {
  const Backend* plan = ofKind(BackendKind::Plan, call.get<Backend>(arg::executionPlan));
  return plan && plan->isReady() ? plan : nullptr;
}

const Backend* packOf(const Settings& call) { return ofKind(BackendKind::Pack, call.get<Backend>(arg::variantPack)); }

void forEachOperand(const Settings& call, const std::function<void(const TensorUse&, bool, int64_t)>& visit) {
  const Backend *plan = planOf(call), *pack = packOf(call);
  if (!plan || !pack || plan->followsError || pack->followsFailure || pack->phase == Phase::Refused) return;
  const auto uids = pack->list(Attribute::PackUids);
  if (uids.size() != pack->list(Attribute::PackPointers).size() || uids.size() > mostGraphParts) return;
  const Graph* graph = plan->graph.get();
  for (const int64_t uid : uids) {
    if (const GraphTensor* tensor = graph ? graph->find(uid) : nullptr)
      visit({uid, tensor, tensor->pointerAlignment(), tensor->isByValue, tensor->isWritten}, !tensor->isVirtual,
            tensor->bytesAs(shapeOf(*pack, *tensor)));
    else
      visit({uid}, !graph || !graph->isUnderstood, -1);
  }
  // The workspace may follow the shapes.
  visit({.isWritten = true}, plan->workspaceBytes > 0,
        pack->find(Attribute::OverriddenUids) ? -1 : plan->workspaceBytes);
}

std::optional<Tensor> layoutOf(const Settings& call, const GraphTensor& tensor) {
  const Tensor shape = shapeOf(*packOf(call), tensor);
  const int64_t bytes = tensor.bytesAs(shape);
  return bytes > 0 && shape.spanBytes() == bytes ? std::optional(shape) : std::nullopt;
}

std::optional<Tensor> layoutOf(const Call& call, const Operand& operand) {
  if (operand.tensor) return layoutOf(call, *operand.tensor);
  return operand.bytes > 0 ? std::optional(Tensor::dense(DataType::Untyped, {operand.bytes})) : std::nullopt;
}

bool hasStandInPointers(const Call& call) {
  // Boyer and Moore's vote finds the only address that more than half of the buffers can have.
  uint64_t candidate = 0;
  int64_t buffers = 0, lead = 0;
  for (const Operand& operand : call.operands) {
    if (!isOnDevice(operand)) continue;
    ++buffers;
    if (lead == 0) candidate = operand.bits;
    lead += operand.bits == candidate ? 1 : -1;
  }
  const auto sharing = std::ranges::count_if(
      call.operands, [&](const Operand& operand) { return isOnDevice(operand) && operand.bits == candidate; });
  return sharing > 1 && 2 * sharing > buffers;
}

}  // namespace cudnncheck
