// Whether each device pointer is aligned as kernels need.
#include "checker/model/extent.h"
#include "checker/rules/memory.h"

namespace cudnncheck {

constexpr Rule misalignedPointer{"misaligned-pointer",
                                 Severity::Error,
                                 "A device pointer is not aligned as the call needs",
                                 "Every tensor must be aligned to its element, and some kernels need four elements or "
                                 "16 bytes. A workspace must be aligned to what the algorithm keeps in it. In the "
                                 "graph API it must be aligned as its descriptor declares, and "
                                 "attention needs 16 bytes. cuDNN refuses some misaligned "
                                 "pointers; with others it returns SUCCESS and the kernel faults.",
                                 "cuDNN API reference: cudnnMultiHeadAttnForward; tests/gpu/test_every_function.py",
                                 Reaction::MayAccept};

namespace {

constexpr uint64_t widestLoad = 16;

uint64_t alignmentOf(uint64_t address) { return uint64_t{1} << std::countr_zero(address); }

bool isLiveData(const Call& call, const Param& param) { return param.role == Role::DeviceData && call[param].isLive(); }

void checkAlignment(const Call& call, Findings& out) {
  for (const Param& param : call.function->deviceData) {
    if (call[param].bits % widestLoad == 0 || !isLiveData(call, param)) continue;
    uint64_t needed = param.alignment ? static_cast<uint64_t>(param.alignment(call, param)) : 1;
    if (const auto layout = layoutOf(call, param))
      needed = std::max(needed, std::min(static_cast<uint64_t>(elementBytes(layout->type)), widestLoad));
    if (call[param].bits % needed != 0) reportMisaligned(pointerOf(param, out), needed, out);
  }
}

/// The chosen kernel wanted more than the table knows of.
void checkRefusedAlignment(const Call& call, Findings& out) {
  if (call.status() != misalignedPointerStatus) return;
  const Param* worst = nullptr;
  for (const Param& param : call.params())
    if (isLiveData(call, param) && (!worst || alignmentOf(call[param].bits) < alignmentOf(call[*worst].bits)))
      worst = &param;
  if (worst)
    reportMisaligned(pointerOf(*worst, out), alignmentOf(call[*worst].bits) < widestLoad ? widestLoad : 256, out);
}

/// cuDNN has accepted the call with its buffers aligned further, and nothing else changed.
void checkConfirmedAlignment(const Call& call, Findings& out) {
  if (!call.remedy || call.remedy->changes.size() != 1) return;
  for (const Edit& edit : call.remedy->edits)
    if (const Param* param = call.function->find(Name::of(edit.argument));
        param && edit.setting == "alignment" && out.all().empty())
      reportMisaligned(pointerOf(*param, out), static_cast<uint64_t>(edit.value), out);
}

}  // namespace

Findings& reportMisaligned(const Pointer& pointer, uint64_t needed, Findings& out) {
  const Argument& argument = pointer.argument;
  out.add(misalignedPointer, "{} is {:#x}, which is aligned to {}, but must be aligned to {}.", pointer.subject,
          argument.bits, counted(static_cast<int64_t>(alignmentOf(argument.bits)), "byte"), needed)
      .blameNamed(pointer.name)
      .cause(argument.memory.isPyTorchs() ? 0 : argument.bits)
      .line(pointer.source);
  if (argument.memory.offset > 0) out.detail("It is {} into its allocation.", counted(argument.memory.offset, "byte"));
  if (argument.memory.isPyTorchs())
    return out.fix("pass a .clone() of the tensor, or start its slice at a multiple of {} bytes.", needed);
  return out.fix("round its offset up to a multiple of {} bytes.", needed);
}

RuleSet alignmentRules() {
  return {{&misalignedPointer},
          {{Stage::Before, checkAlignment, takes<Role::DeviceData>},
           {Stage::Refused, checkRefusedAlignment, takes<Role::DeviceData>},
           {Stage::Suspected, checkConfirmedAlignment, takes<Role::DeviceData>}}};
}

}  // namespace cudnncheck
