#include "checker/deep/device_state.h"

#include "checker/model/overlap.h"
#include "checker/model/prefetch.h"

namespace cudnncheck {
namespace {

constexpr size_t mostTouches = 512;  // on each lane
constexpr size_t touchesOfOneCall = 10;
constexpr size_t mostPendingKernels = 256, mostGraphs = 1024, mostCapturedBuffers = 16384, mostSavedBuffers = 16384;

Tensor rangeOf(int64_t bytes) { return Tensor::dense(DataType::Untyped, {bytes}); }

}  // namespace

std::optional<Race> DeviceState::add(Touch&& touch) {
  std::optional<Race> race;
  for (const std::deque<Touch>& lane : touches_)
    for (auto other = lane.rbegin();
         !race && other != lane.rend() && !ordering.precedes(other->moment, touch.moment.lane); ++other)
      if ((other->isWrite || touch.isWrite) && (other->function || touch.function) &&
          other->moment.capture == touch.moment.capture &&
          sharesBytes(other->address, other->layout, touch.address, touch.layout))
        race = {*other, touch};
  if (touch.moment.lane >= touches_.size()) touches_.resize(touch.moment.lane + 1);
  std::deque<Touch>& own = touches_[touch.moment.lane];
  if (own.size() == mostTouches) {
    own.pop_front();
    prefetch(std::span(&own[touchesOfOneCall], 1));  // the next call's touches take the place of these
  }
  own.push_back(std::move(touch));
  return race;
}

std::optional<Race> DeviceState::applyWork(const Event& event) {
  const Moment moment = ordering.enqueue(event.stream);
  std::optional<Race> first;
  const auto touch = [&](uint64_t address, int64_t bytes, bool isWrite, std::optional<uint32_t> parameter = {}) {
    if (address == 0 || bytes <= 0) return;
    auto race =
        add({address, rangeOf(bytes), isWrite, nullptr, {}, event.name, parameter, event.stream, event.site, moment});
    if (!first) first = std::move(race);
  };
  if (event.kind == EventKind::Copy) {
    touch(event.source, event.bytes, false);
    touch(event.target, event.bytes, true);
    if (event.target != 0 && moment.capture == 0) allocations.copy(event.target, event.source, event.bytes);
    if (event.blocks) ordering.apply({.kind = EventKind::AwaitStream, .stream = event.stream});
    return first;
  }
  // How much a kernel touches is unknown. It must be writing only where there is nothing to read.
  for (const KernelPointer& pointer : event.pointers)
    touch(pointer.address, 1, !pointer.isConst && !allocations.gapsIn(pointer.address, 1).empty(), pointer.position);
  if (moment.capture != 0) return first;
  allocations.writeAnywhere();
  if (pendingKernels.size() == mostPendingKernels) pendingKernels.pop_front();
  if (event.kind == EventKind::Launch) pendingKernels.push_back({event.name, event.stream, event.site});
  return first;
}

void DeviceState::applyToGraphs(const Event& event) {
  const auto source = captured_.find(event.kind == EventKind::EndCapture ? event.stream : event.source);
  std::vector<CapturedBuffer> buffers;
  if (source != captured_.end()) buffers = source->second;
  captured_.erase(event.target);
  if (event.kind == EventKind::EndCapture) {
    captured_.erase(event.stream);
    for (std::deque<Touch>& lane : touches_)
      std::erase_if(lane, [&](const Touch& touch) { return touch.moment.capture == event.stream; });
  }
  if (!buffers.empty() && event.target != 0 && captured_.size() < mostGraphs)
    captured_[event.target] = std::move(buffers);
}

void DeviceState::forgetPendingOn(uint64_t stream) {
  std::erase_if(pendingKernels, [&](const PendingKernel& kernel) { return kernel.stream == stream; });
}

/// All earlier work on the stream was waited for before the call.
void DeviceState::beginScan(const Event& event) {
  late = {.thread = static_cast<uint32_t>(event.source), .followsNonFinite = hasMadeNonFinite};
  const auto own = std::ranges::find(pendingKernels, event.stream, &PendingKernel::stream);
  if (own == pendingKernels.end()) return;
  late.work = std::move(*own);
  pendingKernels.erase(own);
}

void DeviceState::stopAtLateCall(uint64_t stream) {
  forgetPendingOn(stream);
  if (late.work) pendingKernels.push_front(*late.work);
}

std::optional<Race> DeviceState::apply(const Event& event) {
  ordering.apply(event);
  switch (event.kind) {
    case EventKind::AllocateUnfollowed:
    case EventKind::Allocate:
      if (event.kind == EventKind::AllocateUnfollowed || ordering.captureOf(event.stream) != 0)
        allocations.forget(event.target, event.bytes);
      else
        allocations.allocate(event.target, event.bytes, event.site);
      break;
    case EventKind::Free:
      if (ordering.captureOf(event.stream) == 0) allocations.free(event.target, event.site);
      if (event.blocks) ordering.apply({EventKind::AwaitAll});
      // A stream-ordered pool orders the next use of the memory behind this one by itself.
      for (const Allocation* freed = allocations.find(event.target); std::deque<Touch> & lane : touches_)
        std::erase_if(lane, [&](const Touch& touch) {
          return !freed || touch.address - freed->start < static_cast<uint64_t>(freed->bytes);
        });
      break;
    case EventKind::Copy:
    case EventKind::Launch:
    case EventKind::UnknownWork: return applyWork(event);
    case EventKind::LaunchGraph:
      allocations.writeAnywhere();
      savedBuffers_.clear();
      if (hasCapturedSuspect_) suspect(event.stream);
      break;
    case EventKind::EndCapture:
    case EventKind::Instantiate:
    case EventKind::ForgetGraph: applyToGraphs(event); break;
    case EventKind::AwaitStream:
    case EventKind::Settle:
      forgetPendingOn(event.stream);
      suspects_.erase(event.stream);
      break;
    case EventKind::BeginScan: beginScan(event); break;
    case EventKind::AwaitAll:
      if (event.blocks) pendingKernels.clear();
      break;
    case EventKind::Fault: hasFaulted = true; break;
    default: break;
  }
  return std::nullopt;
}

std::optional<Race> DeviceState::enqueue(const Call& call, std::span<const BufferUse> uses) {
  std::optional<Race> first;
  const uint64_t stream = streamOf(call);
  if (stream == 0 || call.function->purpose == Purpose::Search || call.has(arg::graph)) return first;
  const Moment moment = ordering.enqueue(stream);
  for (const BufferUse& use : uses) {
    const Allocation* allocation = moment.capture == 0 ? nullptr : allocations.find(use.address());
    if (allocation && !allocation->freedAt && captured_[moment.capture].size() < mostCapturedBuffers)
      captured_[moment.capture].push_back({call.function, use.name.text(), call.site, *allocation});
    if (!use.layout || (use.argument->memory.room >= 0 && use.argument->memory.room < use.bytes())) continue;
    auto race =
        add({use.address(), *use.layout, use.isWritten, call.function, use.name, {}, {}, stream, call.site, moment});
    if (!first) first = std::move(race);
  }
  return first;
}

void DeviceState::complete(const Call& call, std::span<const BufferUse> uses) {
  const uint64_t stream = streamOf(call);
  const bool searches = call.function->purpose == Purpose::Search;
  if (searches && stream != 0) ordering.apply({.kind = EventKind::AwaitStream, .stream = stream});
  if (ordering.captureOf(stream) != 0) return;
  const bool hasUnknownOutputs =
      call.function->step == Step::Run
          ? !call.graph ||
                std::any_of(call.operands.begin(), call.operands.end(),
                            [](const Operand& operand) { return operand.used && operand.bytes < 0; }) ||
                std::ssize(uses) + 1 < std::ssize(call.operands)
          : call.function->deviceData.empty() && !searches;
  if (hasUnknownOutputs) allocations.writeAnywhere();
  // A call that failed, or that gave garbage, is one mistake: what it should have written counts as written.
  for (const BufferUse& use : uses) {
    if (use.isWritten && use.bytes() < 0) allocations.writeAnywhere();
    const int64_t room = use.argument->memory.room, bytes = room < 0 ? use.bytes() : std::min(room, use.bytes());
    if (use.isWritten && searches && !use.isScratch && use.isDense() && !call.failed())
      allocations.fillWithJunk(use.address(), bytes, call.site);
    else if (const auto parts = partsLeftAlone(call, use); !parts.empty() && !call.failed())
      allocations.writeAround(use.address(), bytes, parts, call.site);
    else if (use.isWritten || use.isRead)
      allocations.write(use.address(), use.isWritten || use.isDense() ? bytes : 0);
    if (use.saved == SavedForBackward::None || !use.isWritten) continue;
    if (savedBuffers_.size() >= mostSavedBuffers || checksums_.size() >= mostSavedBuffers)
      savedBuffers_ = {}, checksums_ = {};
    if (const auto& scan = use.argument->after(); scan.isKnown) {
      savedBuffers_[use.address()] = {call.function, call.site, use.bytes(), scan.checksum};
      checksums_.insert(scan.checksum);
    } else {
      savedBuffers_.erase(use.address());
    }
  }
}

void DeviceState::suspect(uint64_t stream) {
  std::erase_if(suspects_, [&](const auto& entry) { return ordering.wasAwaited(entry.second); });
  if (const Moment work = ordering.latestOn(stream); work.capture != 0)
    hasCapturedSuspect_ = true;
  else if (suspects_.size() < mostPendingKernels)
    suspects_[stream] = work;
}

bool DeviceState::expectsFault() const {
  return std::any_of(suspects_.begin(), suspects_.end(),
                     [&](const auto& entry) { return !ordering.wasAwaited(entry.second); });
}

std::span<const CapturedBuffer> DeviceState::buffersOfGraph(uint64_t graph) const {
  const auto found = captured_.find(graph);
  return found == captured_.end() ? std::span<const CapturedBuffer>() : found->second;
}

const SavedBuffer* DeviceState::changedSinceSaved(const BufferUse& use) const {
  const auto found = savedBuffers_.find(use.address());
  const Scan& now = use.argument->before();
  const bool isSpoiled = found != savedBuffers_.end() && now.isKnown && found->second.bytes == use.bytes() &&
                         found->second.checksum != now.checksum && !checksums_.contains(now.checksum);
  return isSpoiled ? &found->second : nullptr;
}

}  // namespace cudnncheck
