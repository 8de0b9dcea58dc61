#include "interpose/facts/cupti/watcher.h"

#include <fmt/format.h>

#include <cerrno>
#include <numeric>
#include <thread>

#include "checker/model/extent.h"
#include "interpose/facts/cupti/driver_events.h"
#include "interpose/facts/driver.h"
#include "interpose/hooks/wrapper.h"
#include "interpose/system/uncancellable.h"

namespace cudnncheck {
namespace {

constinit thread_local uint64_t driverCallsSeen = 0;

bool canBeScanned(const BufferUse& use) {
  const Memory& memory = use.argument->memory;
  return use.isDense() && memory.place == Place::Device && memory.reachable && memory.room >= use.bytes() &&
         use.address() % 2 == 0;
}

bool holdsNumbers(const BufferUse& use) { return canBeScanned(use) && !use.isScratch && !use.isPadded; }

bool mayBeCapturing(const Call& call) {
  const Driver* driver = Driver::get();
  return !driver || driver->mayBeCapturing(call.stream().value_or(0));
}

/// The uses point into the call, which is ours to complete.
Argument& argumentOf(const BufferUse& use) { return *const_cast<Argument*>(use.argument); }

/// NVIDIA's libraries hand their kernels host pointers that these do not follow.
bool isLaunchedByToolkit(const Stack& stack) {
  return std::any_of(stack.begin(), stack.end(), [](const Frame& frame) {
    const std::string_view module = std::string_view(frame.module).substr(frame.module.rfind('/') + 1);
    return (module.starts_with("libcu") && !module.starts_with("libcuda") && !module.starts_with("libcupti")) ||
           module.starts_with("libnccl") || module.starts_with("libnpp");
  });
}

}  // namespace

Watcher::Watcher(DeepChecker& checker, Symbolizer& symbolizer, Listener listener)
    : checker_(checker), symbolizer_(symbolizer), listener_(std::move(listener)) {}

void Watcher::start() {
  if (!isStarting_.exchange(true)) {
    subscribe();
    hasStarted_ = true;
  }
  // Not for ever: this thread may hold the loader's lock, which the other needs.
  for (int step = 0; step < 2000 && !hasStarted_; ++step) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void Watcher::subscribe() {
  const std::string problem = subscribeToDriverCalls(listener_.receive);
  problem.empty() ? listener_.observe({EventKind::Start}) : stop(problem);
  for (const Module& module : problem.empty() ? loadedModules() : std::vector<Module>())
    if (module.soname() == "libtorch_cpu.so")
      listener_.addCaveat("The option deep holds CUPTI, so torch.profiler records no GPU activity in this process.");
}

void Watcher::stop(std::string_view why) {
  listener_.observe({EventKind::Stop});
  listener_.addCaveat(
      fmt::format("The option deep is off, because {}. Unwritten and changed memory, streams, values and "
                  "the program's kernels go unchecked.",
                  why));
}

bool Watcher::notice(Watcher* watcher, const DriverCall& call) noexcept {
  ++driverCallsSeen;
  // What cuDNN does within a call is the call's, and the rest is ours.
  if (watcher && !isInsideCall() && !checkingHasStopped) {
    const Uncancellable uncancellable;
    const int savedErrno = errno;
    setInsideCall(true);
    watcher->receive(call);
    setInsideCall(false);
    errno = savedErrno;
  }
  return makesEvents(call) || call.name == Scanner::pinged;
}

void Watcher::receive(const DriverCall& call) noexcept try {
  try {
    follow(call);
  } catch (const std::exception& error) {  // a missed event would cause false alarms
    stop(fmt::format("{} could not be followed ({})", call.name, error.what()));
  }
} catch (...) {
  checkingHasStopped = true;  // no memory even to say so, or a lock was abandoned
}

void Watcher::follow(const DriverCall& call) {
  using enum EventKind;
  auto event = checker_.isOn() ? eventOf(call, thisThreadsNumber()) : std::nullopt;
  if (!event) return;
  const EventKind kind = event->kind;
  if (kind == Start) scanner_.forgetContexts();
  if (kind == Allocate || kind == Free || kind == Copy || kind == Launch || kind == DestroyStream ||
      kind == LaunchGraph)
    event->site =
        symbolizer_.rememberStackOutsideDriver(reinterpret_cast<uint64_t>(call.kernel ? call.kernel : call.name));
  const auto isOutOfReach = [](const KernelPointer& pointer) { return pointer.isOutOfReach; };
  if (std::any_of(event->pointers.begin(), event->pointers.end(), isOutOfReach) &&
      isLaunchedByToolkit(symbolizer_.framesAt(event->site)))
    std::erase_if(event->pointers, isOutOfReach);
  observe(std::move(*event));
  if (kind == UnknownWork) listener_.observe({AwaitAll});  // its stream is not known either
}

/// A program learns a call's results only through the driver, so a late scan is told before it can act on them.
void Watcher::observe(Event event) {
  late_.poll();
  if (event.kind == EventKind::Fault || event.kind == EventKind::Start) event.stream = late_.abandon();
  listener_.observe(event);
}

bool Watcher::scan(OwnedCall& call, std::span<const Scanner::Request> requests) {
  if (mayBeCapturing(call)) return false;
  const int status = scanner_.run(call, requests);
  if (scanner_.lacksKernel())
    listener_.addCaveat(
        "The option deep did not look for NaNs or changed buffers, because its kernel could not be loaded. "
        "Build with an nvcc that is no newer than the driver, or add the folder of libnvrtc.so to LD_LIBRARY_PATH.");
  if (status == 0)
    observe({.kind = EventKind::Settle, .stream = streamOf(call)});
  else if (const auto fault = faultOf(status))
    observe(*fault);
  return status == 0;
}

/// Only where no later call needs the results. The inputs are scanned too, since they may be gone when those come.
bool Watcher::scanLate(const CheckedCall& checked, std::span<const Scanner::Request> requests) {
  constexpr int64_t mostInputBytes = int64_t{128} << 20;  // reading more would take longer than the wait that it saves
  int64_t inputBytes = 0;
  for (const Scanner::Request& request : requests) {
    if (request.isAfter && request.use->saved != SavedForBackward::None) return false;
    if (!request.isAfter) inputBytes = plus(inputBytes, request.use->bytes());
  }
  const Call& call = checked.call;
  LatestRun none;
  return checked.progress.verdict->hasReturned && checked.findings.empty() && inputBytes <= mostInputBytes &&
         requests.size() <= mostScanJobs && !mayBeCapturing(call) &&
         late_.begin(scanner_, call, requests, symbolizer_.rememberRun(call.site, none));
}

void Watcher::readIndices(OwnedCall& call, std::span<const BufferUse> uses) {
  constexpr int64_t longestList = 65536;
  const uint64_t stream = call.stream().value_or(0);
  const auto read = [&](Argument& argument, CType type, int64_t count) {
    if (count > 0 && count <= longestList && count * sizeOf(type) <= argument.memory.room && !mayBeCapturing(call))
      argument.values = call.copy(scanner_.readIntegers(stream, argument.bits, type, count));
  };
  if (call.function->step != Step::Run && !call.has(arg::attnDesc) && !call.has(arg::ctcLossDesc))
    return;  // theirs are data
  for (const BufferUse& use : uses)
    if (canBeScanned(use) && !use.isWritten &&
        (use.layout->type == DataType::Int32 || use.layout->type == DataType::Int64))
      read(argumentOf(use), use.layout->type == DataType::Int32 ? CType::Int32 : CType::Int64,
           use.layout->dims.product());
  if (const Param* labels = call.function->find(arg::labels); labels && labels->role == Role::DeviceData) {
    const Values lengths = call[arg::labelLengths].values;
    read(call[*labels], CType::Int32, std::accumulate(lengths.begin(), lengths.end(), int64_t{0}));
  }
}

void Watcher::lookBefore(CheckedCall& checked) {
  OwnedCall& call = checked.call;
  if (!checker_.isOn() || !Driver::get()) return;
  // Anyone may shut CUPTI down with cuptiFinalize, and its subscriber is not told.
  const uint64_t seen = driverCallsSeen;
  scanner_.ping();
  if (driverCallsSeen == seen) return stop("CUPTI has stopped calling back");
  late_.poll();
  if (!checker_.mayWaitFor(call) || call.has(arg::graph)) return;
  const auto uses = checked.uses();
  std::vector<Scanner::Request> requests;
  for (const BufferUse& use : uses) {
    const bool isOverwritten = std::any_of(uses.begin(), uses.end(), [&](const BufferUse& other) {
      return other.isWritten && other.address() == use.address();
    });
    if ((use.saved == SavedForBackward::Used && canBeScanned(use)) ||
        (use.isRead && isOverwritten && holdsNumbers(use)))
      requests.push_back({&use, false, holdsNumbers(use)});
  }
  if ((requests.empty() && !checker_.hasPendingKernels()) || scan(call, requests)) readIndices(call, uses);
}

void Watcher::lookAfter(CheckedCall& checked) {
  OwnedCall& call = checked.call;
  if (!checker_.isOn() || !checker_.mayWaitFor(call) || call.has(arg::graph)) return;
  const auto uses = checked.uses();
  std::vector<Scanner::Request> requests;
  requests.reserve(uses.size());
  for (const BufferUse& use : uses) {
    if (call.failed() || checked.progress.drewError || call.function->purpose == Purpose::Search) break;
    if (use.isWritten && (holdsNumbers(use) || (use.saved != SavedForBackward::None && canBeScanned(use))))
      requests.push_back({&use, true, holdsNumbers(use)});
    else if (use.isRead && !use.argument->before().isKnown && canBeScanned(use))
      requests.push_back({&use, false, true});
  }
  const auto firstInput = std::partition(requests.begin(), requests.end(), std::mem_fn(&Scanner::Request::isAfter));
  const std::span outputs(requests.begin(), firstInput), inputs(firstInput, requests.end());
  if (!outputs.empty() && scanLate(checked, requests)) return;
  const auto isNotFinite = [](const Scanner::Request& output) { return output.use->argument->after().nonFinite != 0; };
  if (scan(call, outputs) && std::ranges::any_of(outputs, isNotFinite)) scan(call, inputs);
}

}  // namespace cudnncheck
