#include "interpose/facts/cupti/driver_events.h"

#include <cuda.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "interpose/facts/driver.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {
namespace {

using enum EventKind;

constexpr int none = -1, defaultStream = -2;

enum Trait : uint8_t {
  Plain = 0,
  TargetIsResult = 1,  // written through the pointer at that place
  StreamIsResult = 2,
  Blocks = 4,
  Unfollowed = 8,  // memory whose contents the host or another process can change
  AtEntry = 16,    // once it has returned, another thread may have the same address
  Pitched = 32,    // its bytes count rows, whose length is written through the second argument
};

/// Where a function has each part of its event, counted in words. Every argument here takes one.
struct Row {
  std::string_view name;  // without _v2 and the like; with a *, any that starts so
  EventKind kind;
  int stream = none, target = none, source = none, bytes = none;
  int traits = Plain;
  int64_t unit = 1;
};

// clang-format off
constexpr Row rows[] = {
    {"cuMemAlloc", Allocate, none, 0, none, 1, TargetIsResult},
    {"cuMemAllocAsync", Allocate, 2, 0, none, 1, TargetIsResult},
    {"cuMemAllocFromPoolAsync", Allocate, 3, 0, none, 1, TargetIsResult},
    {"cuMemAllocPitch", Allocate, none, 0, none, 3, TargetIsResult | Unfollowed | Pitched},
    {"cuMemHostAlloc", Allocate, none, 0, none, 1, TargetIsResult | Unfollowed},
    {"cuMemAllocHost", Allocate, none, 0, none, 1, TargetIsResult | Unfollowed},
    {"cuMemHostRegister", Allocate, none, 0, none, 1, Unfollowed},
    {"cuMemMap", Allocate, none, 0, none, 1, Unfollowed},
    {"cuMemAllocManaged", Allocate, none, 0, none, 1, TargetIsResult | Unfollowed},
    {"cuMemFree", Free, none, 0, none, none, Blocks | AtEntry},
    {"cuMemFreeAsync", Free, 1, 0, none, none, AtEntry},
    {"cuMemcpyHtoD", Copy, defaultStream, 0, none, 2, Blocks},
    {"cuMemcpyDtoH", Copy, defaultStream, none, 1, 2, Blocks},
    {"cuMemcpyDtoD", Copy, defaultStream, 0, 1, 2},
    {"cuMemcpy", Copy, defaultStream, 0, 1, 2, Blocks},
    {"cuMemcpyHtoDAsync", Copy, 3, 0, none, 2},
    {"cuMemcpyDtoHAsync", Copy, 3, 0, 1, 2},
    {"cuMemcpyDtoDAsync", Copy, 3, 0, 1, 2},
    {"cuMemcpyAsync", Copy, 3, 0, 1, 2},
    {"cuMemsetD8", Copy, defaultStream, 0, none, 2},
    {"cuMemsetD16", Copy, defaultStream, 0, none, 2, Plain, 2},
    {"cuMemsetD32", Copy, defaultStream, 0, none, 2, Plain, 4},
    {"cuMemsetD8Async", Copy, 3, 0, none, 2},
    {"cuMemsetD16Async", Copy, 3, 0, none, 2, Plain, 2},
    {"cuMemsetD32Async", Copy, 3, 0, none, 2, Plain, 4},
    {"cuLaunchKernel", Launch, 5, none, none, none, AtEntry},
    {"cuLaunchCooperativeKernel", Launch, 5, none, none, none, AtEntry},
    {"cuLaunchKernelEx", Launch, none, none, none, none, AtEntry},
    {"cuStreamCreate", CreateStream, 0, none, none, none, StreamIsResult},
    {"cuStreamCreateWithPriority", CreateStream, 0, none, none, none, StreamIsResult},
    {"cuGreenCtxStreamCreate", CreateStream, 0, none, none, none, StreamIsResult},
    {"cuStreamDestroy", DestroyStream, 0, none, none, none, AtEntry},
    {"cuEventRecord", Record, 1, 0},
    {"cuEventRecordWithFlags", Record, 1, 0},
    {"cuStreamWaitEvent", Wait, 0, 1},
    {"cuEventDestroy", DestroyEvent, none, 0, none, none, AtEntry},
    {"cuStreamSynchronize", AwaitStream, 0},
    {"cuStreamQuery", AwaitStream, 0},
    {"cuEventSynchronize", AwaitEvent, none, 0},
    {"cuEventQuery", AwaitEvent, none, 0},
    {"cuCtxSynchronize", AwaitAll, none, none, none, none, Blocks},
    {"cuStreamBeginCapture", BeginCapture, 0},
    {"cuStreamBeginCaptureToGraph", BeginCapture, 0},
    {"cuStreamEndCapture", EndCapture, 0, 1, none, none, TargetIsResult},
    {"cuGraphInstantiate*", Instantiate, none, 0, 1, none, TargetIsResult},
    {"cuGraphExecUpdate", Instantiate, none, 0, 1},
    {"cuGraphLaunch", LaunchGraph, 1, 0, none, none, AtEntry},
    {"cuGraphDestroy", ForgetGraph, none, 0, none, none, AtEntry},
    {"cuGraphExec*", ForgetGraph, none, 0, none, none, AtEntry},
    {"cuDevicePrimaryCtxReset", Start}, {"cuCtxDestroy", Start},
    // What is not followed in detail must never cause a finding.
    {"cuMemcpy*", UnknownWork}, {"cuMemset*", UnknownWork}, {"cuMemBatch*", UnknownWork}, {"cuStreamWriteValue*", UnknownWork},
    {"cuStreamBatchMemOp*", UnknownWork}, {"cuIpc*", UnknownWork}, {"cuMemPoolExport*", UnknownWork}, {"cuLaunch*", UnknownWork},
    {"cuStreamAddCallback", AwaitAll}, {"cuStreamWaitValue*", AwaitAll}, {"cuWaitExternalSemaphores*", AwaitAll},
    {"cuCtxWaitEvent", AwaitAll}, {"cuCtxRecordEvent", AwaitAll}, {"cuGreenCtxWaitEvent", AwaitAll}, {"cuGreenCtxRecordEvent", AwaitAll},
    {"cuMemFreeHost", AwaitAll}, {"cuMemUnmap", AwaitAll}, {"cuStreamUpdateCaptureDependencies", AwaitAll},
};
// clang-format on

const Row* findRow(std::string_view name) {
  name = name.substr(0, name.find('_'));
  for (const Row& row : rows)
    if (row.name.ends_with('*') ? name.starts_with(row.name.substr(0, row.name.size() - 1)) : name == row.name)
      return &row;
  return nullptr;
}

const Row* rowOf(const DriverCall& call) {
  static constinit std::array<std::atomic<int>, 2048> known{};  // 1 + the row; -1 if there is none
  if (call.id >= known.size()) return findRow(call.name);
  if (known[call.id] == 0) known[call.id] = findRow(call.name) ? static_cast<int>(findRow(call.name) - rows) + 1 : -1;
  return known[call.id] < 0 ? nullptr : &rows[known[call.id] - 1];
}

bool isPlainHostMemory(uint64_t address) {
  const Driver* driver = Driver::get();
  const auto memory = driver ? driver->locate(address, 0, -1) : std::nullopt;
  return memory && memory->place == Place::Unknown && readableBytes(address, 1) != 0;
}

const Event& knownKernel(const char* mangled) {
  constexpr size_t mostKernels = 16384;
  static thread_local std::unordered_map<std::string, Event>* kernels = nullptr;  // leaked: exit handlers launch too
  if (!kernels) kernels = new std::unordered_map<std::string, Event>;
  if (kernels->size() == mostKernels) kernels->clear();
  const auto [entry, isNew] = kernels->try_emplace(mangled);
  if (isNew) entry->second = describeKernel(mangled);
  return entry->second;
}

void readLaunch(const DriverCall& call, const Row& row, uint64_t& stream, Event& event) {
  const bool hasConfig = row.stream == none;
  if (hasConfig && readableBytes(call.words[0], sizeof(CUlaunchConfig)) == sizeof(CUlaunchConfig))
    stream = peek(call.words[0] + offsetof(CUlaunchConfig, hStream), sizeof stream);
  event = knownKernel(call.kernel ? call.kernel : "an unnamed kernel");
  const uint64_t parameters = call.words[hasConfig ? 2 : 6];
  const auto follow = [](uint64_t address) { return readableBytes(address, 8) == 8 ? peek(address, 8) : 0; };
  const Driver* driver = Driver::get();
  for (KernelPointer& pointer : event.pointers) {
    pointer.address = parameters == 0 ? 0 : follow(follow(parameters + uint64_t{8} * pointer.position));
    pointer.isOutOfReach = pointer.address != 0 && isPlainHostMemory(pointer.address) &&
                           !driver->readsHostMemory(driver->currentDevice()) && !isDriverMapping(pointer.address);
  }
  std::erase_if(event.pointers, [](const KernelPointer& pointer) { return pointer.address == 0; });
}

}  // namespace

bool makesEvents(const DriverCall& call) { return rowOf(call) != nullptr; }

std::optional<Event> faultOf(int result) {
  const std::string_view name = faultName(result);
  return name.empty() ? std::nullopt : std::optional(Event{Fault, std::string(name)});
}

std::optional<Event> eventOf(const DriverCall& call, uint32_t thread) {
  const Row* row = rowOf(call);
  const bool failed = call.result && *call.result != CUDA_SUCCESS;
  if (failed && faultOf(*call.result)) return faultOf(*call.result);
  // A capture ends also when that fails.
  if (!row || ((row->traits & AtEntry) != 0) == (call.result != nullptr) || (failed && row->kind != EndCapture))
    return std::nullopt;
  const auto word = [&](int place, Trait isResult = Plain) -> uint64_t {
    if (place < 0) return 0;
    const uint64_t value = call.words[place];
    if ((row->traits & isResult) == 0) return value;
    return failed || value == 0 ? 0 : peek(value, sizeof value);
  };
  const std::string_view name = call.name;
  Event event{row->kind, std::string(name.substr(0, name.find('_')))};
  uint64_t stream = word(row->stream, StreamIsResult);
  if (row->kind == Launch) readLaunch(call, *row, stream, event);
  if (row->stream != none || row->kind == Launch || row->kind == UnknownWork)
    event.stream = streamOf(stream, thread, name.ends_with("_ptsz") || name.ends_with("_ptds"));
  event.target = word(row->target, TargetIsResult);
  event.source = word(row->source);
  event.bytes = times(static_cast<int64_t>(word(row->bytes)), row->unit);
  if ((row->traits & Pitched) != 0) event.bytes = times(event.bytes, static_cast<int64_t>(word(1, Pitched)));
  event.blocks = (row->traits & Blocks) != 0;
  if ((row->traits & Unfollowed) != 0) event.kind = AllocateUnfollowed;
  if (row->kind == CreateStream)  // a green context's streams never take turns with the legacy one
    event.blocks = !name.starts_with("cuGreenCtx") && (call.words[1] & CU_STREAM_NON_BLOCKING) == 0;
  // A copy into pageable memory returns only when it is done.
  if (row->kind == Copy && event.source != 0 && event.target != 0 && isPlainHostMemory(event.target))
    event.blocks = true;
  if (event.name.starts_with("cuMemcpyDtoH")) event.target = 0;
  return event;
}

}  // namespace cudnncheck
