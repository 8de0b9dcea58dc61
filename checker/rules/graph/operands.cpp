// The memory rules, for the pointers of a variant pack.
#include "checker/model/overlap.h"
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

constexpr uint64_t workspaceAlignment = 16;

void checkByValue(const Call& call, const Operand& operand, Findings& out) {
  const GraphTensor& tensor = *operand.tensor;
  if (operand.memory.place == Place::Device) {
    reportDeviceMemory(call, pointerOf(call, operand), out)
        .fix("pass the address of the value in host memory, or clear CUDNN_ATTR_TENSOR_IS_BY_VALUE.");
    return;
  }
  if (operand.scalar.bits == 0 || !(tensor.role.ends_with("scale") || tensor.role.ends_with("epsilon"))) return;
  const ScalarContext context{
      .address = operand.bits, .onStack = operand.memory.place == Place::Stack, .outputWouldBeZero = true};
  if (const auto meant = misreadAs(tensor.layout.type, operand.scalar, context))
    reportMisread(pointerOf(call, operand), tensor.layout.type, *meant, out);
}

[[gnu::cold]] void reportShort(const Call& call, const Operand& operand, Findings& out) {
  const Pointer pointer = pointerOf(call, operand);
  const std::string size = counted(operand.bytes, "byte");
  if (!operand.tensor) {
    reportTooSmall(pointer, fmt::format("The plan needs a workspace of {}", size), out);
    if (operand.memory.offset == 0)
      out.fix("allocate the {} that CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE gives for this very plan.", size);
    return;
  }
  reportTooSmall(pointer, fmt::format("{} needs {}", pointer.subject, size), out).line(pointer.source);
  const auto layout = layoutOf(call, operand);
  if (!layout) return;
  suggestWhyShort(*layout, false, operand, out);
  const int64_t item = operand.bytes / layout->dims[0], room = operand.memory.room;
  if (item > 0 && room >= item && room % item == 0)
    out.detail("It holds {} of the {} in the first dimension: is the plan one that was built for another shape?",
               room / item, layout->dims[0]);
}

[[gnu::cold]] void reportMisalignedOperand(const Call& call, const Operand& operand, Findings& out) {
  const Pointer pointer = pointerOf(call, operand);
  // Q, K and V are often cut from memory in one way, which is then one mistake.
  const bool isAttentionMatrix = operand.tensor && operand.tensor->isAttentionMatrix;
  if (isAttentionMatrix && !out.all().empty() && out.all().back().rule == misalignedPointer.id) {
    out.blameNamed(pointer.name).detail("{} is misaligned too, at {:#x}.", pointer.subject, operand.bits);
    return;
  }
  reportMisaligned(pointer, operand.alignment, out);
  if (!operand.memory.isPyTorchs() && !isAttentionMatrix)
    out.fix(
        "round its offset up to a multiple of {} bytes, or build the plan with a smaller "
        "CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT.",
        operand.alignment);
}

void checkOne(const Call& call, const Operand& operand, Findings& out) {
  const bool isKnown = operand.tensor || isWorkspace(call, operand);  // any other may be passed by value
  if (!operand.used || operand.bytes == 0) return;
  if (operand.bits == 0) {
    if (operand.tensor && operand.tensor->isIndispensable()) reportNull(pointerOf(call, operand), out);
  } else if (!isKnown) {
    if (operand.memory.isDead()) reportDead(pointerOf(call, operand), out).severity(Severity::Warning);
  } else if (operand.memory.isDead()) {
    reportDead(pointerOf(call, operand), out);
  } else if (operand.isByValue) {
    checkByValue(call, operand, out);
  } else if (isOutOfReach(call, operand) && (!operand.tensor || operand.tensor->isUnderstood)) {
    reportHostMemory(call, pointerOf(call, operand), out);
    if (operand.tensor && operand.tensor->layout.dims.product() == 1)
      out.fix("set CUDNN_ATTR_TENSOR_IS_BY_VALUE for a scalar in host memory, or copy it to the device.");
  } else if (const Handle* handle = operand.memory.reachable ? nullptr : call.get<Handle>(arg::handle);
             handle && handle->device == call.device) {
    reportUnreachable(pointerOf(call, operand), handle->device, out);
  } else if (operand.memory.room >= 0 && operand.bytes > operand.memory.room) {
    if (!out.hasBlamed(nameOf(call, operand))) reportShort(call, operand, out);
  } else if ((operand.bits & (operand.alignment - 1)) != 0) {
    reportMisalignedOperand(call, operand, out);
  }
}

[[gnu::cold]] void checkOperandPair(const Call& call, const Operand& output, const Operand& other, Findings& out) {
  const auto written = layoutOf(call, output), read = layoutOf(call, other);
  const auto isExempt = [](const Operand& operand) { return operand.tensor && operand.tensor->mayOverlap; };
  if (!written || !read || isExempt(output) || isExempt(other)) return;
  const bool bothTensors = output.tensor && other.tensor;
  if (bothTensors && output.uid == other.uid) return;
  const bool inPlaceExists = bothTensors && !other.tensor->isWritten && !other.tensor->isGathered;
  // A reshape or a transpose may lie between them, so equal sizes are taken for the same layout.
  if (inPlaceExists && output.bits == other.bits && output.bytes == other.bytes) return;
  if (!sharesBytes(output.bits, *written, other.bits, *read)) return;
  const Pointer first = pointerOf(call, output), second = pointerOf(call, other);
  reportOverlap(first, second, inPlaceExists ? "different sizes" : "the plan cannot use one buffer for both", out);
  if (!output.tensor) out.fix("give the workspace memory of its own.");
  for (const Operand* operand : {&output, &other})
    out.detail("{}: {}", operand->tensor ? labelOf(*operand->tensor) : "workspace", describePointer(*operand));
}

void checkOperandOverlaps(const Call& call, Findings& out) {
  const auto isBuffer = [](const Operand& operand) {
    return operand.isLive() && operand.bytes > 0 && !operand.isByValue;
  };
  for (const Operand& output : call.operands) {
    if (!isBuffer(output) || !output.isWritten) continue;
    const size_t before = out.all().size();
    for (const Operand& other : call.operands) {
      const bool pairAlreadySeen = other.isWritten && &other <= &output;
      if (out.all().size() == before && !pairAlreadySeen && isBuffer(other) && rangesMeet(output, other))
        checkOperandPair(call, output, other, out);
    }
  }
}

void showPlan(size_t firstFinding, Findings& out, const Call& call) {
  for (Finding& finding : std::span(out.all()).subspan(firstFinding))
    finding.details.push_back(out.shown(call.param(arg::executionPlan)));
}

void checkOutputLayouts(const Settings& call, Findings& out) {
  const size_t before = out.all().size();
  for (size_t place = 0; place < call.operandCount() && before == 0 && !call.isWarmUp(); ++place) {
    const GraphTensor* tensor = call.operand(place).tensor;
    if (const auto layout = tensor && tensor->isWritten && !tensor->isVirtual && !tensor->isByValue
                                ? layoutOf(call, *tensor)
                                : std::nullopt)
      reportSelfOverlap(*layout, uidName(tensor->uid), tensor->role, out);
  }
  showPlan(before, out, out.call());
}

void checkOperands(const Call& call, Findings& out) {
  if (call.capturing && Settings(call).isWarmUp()) return;
  const size_t before = out.all().size();
  for (const Operand& operand : call.operands) checkOne(call, operand, out);
  if (out.all().empty()) checkOperandOverlaps(call, out);
  showPlan(before, out, call);
}

/// An engine may do without a minor input, and its need of alignment is known only from its refusal.
void checkRefusedOperands(const Call& call, Findings& out) {
  for (const Operand& operand : call.operands) {
    const bool isSuspect = operand.used && operand.bytes != 0 && (operand.tensor || isWorkspace(call, operand));
    if (!isSuspect || !out.all().empty()) continue;
    if (operand.bits == 0 && operand.isByValue)
      reportNull(pointerOf(call, operand), out).fix("pass the address of its value, in host memory.");
    else if (operand.bits == 0)
      reportNull(pointerOf(call, operand), out);
    else if (call.status() == misalignedPointerStatus && !operand.isByValue && operand.bits % workspaceAlignment != 0)
      reportMisaligned(pointerOf(call, operand), workspaceAlignment, out);
  }
  showPlan(0, out, call);
}

}  // namespace

Pointer pointerOf(const Call& call, const Operand& operand) {
  const std::string name = nameOf(call, operand);
  if (isWorkspace(call, operand)) return {operand, name, "The workspace", Access::Write};
  if (!operand.tensor) return {operand, name, name};
  std::string source = fmt::format("{}: {}", name, describe(*operand.tensor));
  if (const auto shape = overridingLayout(*packOf(call), operand.uid, operand.tensor->layout.type))
    source += fmt::format("; variantPack makes it {}", describe(*shape));
  return {operand, name, subjectOf(*operand.tensor), operand.tensor->isWritten ? Access::Write : Access::Read, source};
}

RuleSet operandRules() {
  return {{},
          {{Stage::Before, checkOutputLayouts, isStep<Step::Run>},
           {Stage::Before, checkOperands, isStep<Step::Run>},
           {Stage::Refused, checkRefusedOperands, isStep<Step::Run>}}};
}

}  // namespace cudnncheck
