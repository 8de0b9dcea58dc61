#include "interpose/profile/profiler.h"

#include <numeric>

#include "calling/engine_notes.h"
#include "checker/frames.h"
#include "checker/model/graph/building.h"
#include "interpose/facts/driver.h"
#include "interpose/frameworks/pytorch_tensors.h"
#include "interpose/hooks/last_error.h"
#include "interpose/system/held_exceptions.h"
#include "interpose/system/uncancellable.h"
#include "reports/profile/rerun_messages.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

bool mayPrepare(const Function& function) {
  return function.purpose == Purpose::Query || function.step == Step::Finalize || function.step == Step::Get;
}

bool isOfPyTorch(const Call& call) {
  const auto isPyTorchs = [](const Argument& argument) { return argument.memory.isPyTorchs(); };
  return (std::ranges::any_of(call.arguments, isPyTorchs) || std::ranges::any_of(call.operands, isPyTorchs)) &&
         callerAt(call.site) == Caller::Framework;
}

/// The places of those rows, the costliest first.
template <class Row, class Cost>
std::vector<size_t> byCost(const std::vector<Row>& rows, const Cost& cost) {
  std::vector<size_t> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, std::greater(), [&](size_t place) { return cost(rows[place]); });
  return places;
}

/// To those that cost most, and no more than one line of a trace can hold.
void addRequests(ProfileBuilder::Unnamed& made, Symbolizer& symbolizer) {
  constexpr size_t mostBytes = size_t{5} << 20;
  size_t bytes = 0;
  for (const size_t place : byCost(made.profile.configurations, [](const auto& row) { return row.times.gpuSeconds; })) {
    TimedConfiguration& configuration = made.profile.configurations[place];
    const auto& [example, path] = made.examples[place];
    if (bytes > mostBytes || configuration.timedCalls == 0 || !example || !whyNoRerun(*example).empty()) {
      configuration.request.reset();
      continue;
    }
    describeForRerun(*example, *configuration.request);
    configuration.stack = symbolizer.framesAt(path);
    bytes += configuration.request->trace.size();
    for (const Frame& frame : configuration.stack)
      bytes += frame.function.size() + frame.file.size() + frame.module.size();
  }
}

void addStacksOfPlanning(ProfileBuilder::Unnamed& made, Symbolizer& symbolizer) {
  constexpr size_t most = 16;
  std::vector<size_t> places = byCost(made.profile.planning, [](const Planning& planning) {
    return planning.all.shapeSeconds + planning.all.searchSeconds + planning.all.rebuildSeconds;
  });
  places.resize(std::min(places.size(), most));
  for (const size_t place : places) made.profile.planning[place].stack = symbolizer.framesAt(made.planningPaths[place]);
}

void addModules(ProfileBuilder::Unnamed& made, Symbolizer& symbolizer) {
  std::map<Site, Times> byPath;
  for (const auto& [path, times] : made.callers) byPath[path] += times;
  std::map<std::string, Times> byName;
  for (const auto& [path, times] : byPath) {
    const Stack stack = symbolizer.framesAt(path);
    const std::string layer = layerOf(stack);
    byName[layer.empty() ? positionText(stack) : layer] += times;
  }
  for (const auto& [name, times] : byName) made.profile.modules.push_back({name, times});
}

}  // namespace

std::shared_ptr<const ProfiledCall> Profiler::bind(const CheckedCall& checked, Binding& library) {
  const Call& call = checked.call;
  // None of these runs: one fills in a CUDA graph, and cudnn-frontend throws the capture of its warm-up away.
  if (call.skipped || call.has(arg::graph) || Settings(call).isWarmUp()) return nullptr;
  if (call.function->api == Api::Cudnn) cudnn_ = &library;
  const bool isPyTorchs = isOfPyTorch(call);
  const HeldExceptions held;
  const std::lock_guard lock(mutex_);
  return std::make_shared<ProfiledCall>(
      ProfiledCall{builder_.bind(call, *checked.progress.verdict, isPyTorchs, now()), call.site, call.stream()});
}

void Profiler::startOnGpu(Stopwatch& watch) {
  constexpr double leastPatience = 300e-6, mostPatience = 10e-3, loadingSeconds = 2e-3;
  const ProfiledCall& call = *watch.launching;
  std::unique_lock lock(mutex_);
  const std::optional<ProfileBuilder::Sample> sample = builder_.sampleOf(call.launch);
  if (!sample) return;
  const double usual = builder_.leastHostSeconds(call.launch);
  const double patience = leastPatience + std::min(2 * (usual > 0 ? usual : loadingSeconds), mostPatience);
  lock.unlock();
  GpuTimer* timer = watch.timer = ofThisContext(timers_, mutex_);
  if (!timer || !timer->isUsable()) return;
  lock.lock();
  timer->collect(builder_);
  GpuTimer::Slot* calibration = timer->needsCalibration() ? timer->reserve(std::nullopt) : nullptr;
  watch.slot = timer->reserve(sample);
  lock.unlock();
  auto* stream = fromWord<CUstream>(*call.stream);
  if (calibration) {
    timer->start(*calibration, stream, leastPatience);
    timer->launchEmptyKernel(*calibration, stream);
    timer->end(*calibration, stream, now());
  }
  if (watch.slot) timer->start(*watch.slot, stream, patience);
}

[[gnu::hot]] void Profiler::start(Stopwatch& watch, const Function& function) {
  watch.slot = nullptr;
  if (const ProfiledCall* call = watch.launching.get()) {
    const Driver* driver = call->stream ? Driver::get() : nullptr;
    watch.isCaptured = driver && driver->mayBeCapturing(*call->stream);
    watch.path = symbolizer_.rememberRun(call->site, call->latestRun);
    if (driver && !watch.isCaptured) startOnGpu(watch);
  }
  watch.isRunning = watch.launching || mayPrepare(function);
  if (watch.isRunning) watch.start = now();
}

[[gnu::hot]] void Profiler::stop(Stopwatch& watch) noexcept {
  const double moment = now();
  watch.seconds = moment - watch.start;
  if (!watch.slot) return;
  const Uncancellable uncancellable;
  watch.timer->end(*watch.slot, fromWord<CUstream>(*watch.launching->stream), moment);
}

[[gnu::hot]] void Profiler::add(const Stopwatch& watch, const Target& target, const CheckedCall* checked,
                                bool hasFailed) {
  const Call* call = checked ? &checked->call : nullptr;
  if (watch.launching ? hasFailed : target.function->isBackend() && (!call || !call->graph)) return;
  std::optional<EngineNotes> notes;
  if (call && call->function->step == Step::Finalize && !hasFailed && targetOf(*call)->kind == BackendKind::Plan) {
    const HeldLastError held(*target.library);
    notes = readEngineNotes((*call)[arg::descriptor].bits, *target.library);
  }
  const std::lock_guard lock(mutex_);
  if (watch.launching && watch.isCaptured)
    builder_.addCaptured(watch.launching->launch);
  else if (watch.launching)
    builder_.addLaunch(watch.launching->launch, watch.path, thisThreadsNumber(), watch.start, watch.seconds);
  else if (call)
    builder_.addPreparation(*call, *checked->progress.verdict, notes ? &*notes : nullptr, watch.start, watch.seconds);
  else
    builder_.addRepeatedQuery(watch.seconds);
}

bool Profiler::isSnapshotDue() {
  constexpr double longestPause = 300;
  double due = nextSnapshot_.load(std::memory_order_relaxed);
  const double moment = now();
  return moment > due && nextSnapshot_.compare_exchange_strong(due, moment + std::min(moment, longestPause));
}

std::shared_ptr<const Profile> Profiler::snapshot(const Process& process) {
  const HeldExceptions held;
  std::unique_lock lock(mutex_);
  TimedGpu gpu;
  for (const auto& [id, timer] : timers_)
    if (timer) timer->collect(builder_), gpu = timer->gpu();
  builder_.endTrial();
  ProfileBuilder::Unnamed made = builder_.snapshot();
  lock.unlock();

  Profile& profile = made.profile;
  addRequests(made, symbolizer_);
  addModules(made, symbolizer_);
  addStacksOfPlanning(made, symbolizer_);
  profile.gpu = std::move(gpu);
  if (Binding* library = cudnn_) profile.library = library->describeLibrary().path;
  TimedProcess& own = profile.processes.front();
  own.rank = process.rank;
  own.pid = process.pid;
  own.start = std::chrono::duration<double>(originInHistory_.time_since_epoch()).count();
  profile.sort();
  return std::make_shared<const Profile>(std::move(profile));
}

}  // namespace cudnncheck
