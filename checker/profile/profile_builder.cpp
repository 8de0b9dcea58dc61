#include "checker/profile/profile_builder.h"

#include <fmt/format.h>

#include "checker/call_overview.h"
#include "checker/model/graph/building.h"
#include "checker/model/graph/execution.h"

namespace cudnncheck {
namespace {

constexpr size_t mostSpans = 50'000, mostPathsAndRows = 32768;

/// A span's name is one of these, or that of a row.
enum SpanName : uint8_t { OfHeuristics, OfBuilding, OfSearch, OfFirstRow };

uint64_t shapeKeyOf(const Call& call, const Verdict& verdict) {
  if (call.graph) return call.graph->fingerprint;
  return verdict.convolution != 0 ? verdict.convolution : verdict.configuration;
}

int64_t workspaceOf(const Call& call) {
  if (const Backend* plan = call.function->step == Step::Run ? planOf(call) : nullptr) return plan->workspaceBytes;
  return call.has(arg::workSpace) ? call[arg::workSpace].bytes : -1;
}

std::string algorithmOf(const Call& call) {
  const Param* algorithm = call.function->find(arg::algo);
  return algorithm && algorithm->role == Role::Enum ? shortEnumName(algorithm->enumType, call.integer(arg::algo)) : "";
}

}  // namespace

size_t ProfileBuilder::rowOf(const Call& call, const Verdict& verdict, bool isOfPyTorch) {
  if (const auto known = rowsByKey_.find(verdict.configuration); known != rowsByKey_.end()) return known->second;
  const bool hasRoom = rows_.size() < Profile::mostConfigurations;
  const auto [place, isNew] = rowsByKey_.try_emplace(hasRoom ? verdict.configuration : call.function->id, rows_.size());
  if (!isNew) return place->second;
  Row& row = rows_.emplace_back();
  row.shown = {std::string(call.function->name), "further configurations"};
  if (!hasRoom) return place->second;
  row.shown = {row.shown.function, operationOf(call), shapeTextOf(call), settingsOf(call), algorithmOf(call), -1,
               workOf(call)};
  row.shown.isOfPyTorch = isOfPyTorch;
  row.example = std::make_shared<OwnedCall>(call);
  return place->second;
}

ProfileBuilder::Launch ProfileBuilder::bind(const Call& call, const Verdict& verdict, bool isOfPyTorch, double moment) {
  Launch launch{plans_.shapeOf(call, shapeKeyOf(call, verdict), moment)};
  launch.shape->family->planning.isOfPyTorch |= isOfPyTorch;
  launch.isSearch = call.function->purpose == Purpose::Search;
  if (launch.isSearch) return launch;
  launch.row = rowOf(call, verdict, isOfPyTorch);
  launch.workspaceBytes = workspaceOf(call);
  launch.plan = verdict.runsPlan ? call.arguments[1].object->serial : 0;
  if (const auto engine = launch.shape->engines.find(launch.plan); engine != launch.shape->engines.end())
    launch.engine = engine->second;
  return launch;
}

/// A trial is left alone, since the program is timing it too, and chooses by that.
std::optional<ProfileBuilder::Sample> ProfileBuilder::sampleOf(const Launch& launch) {
  constexpr uint64_t always = 6, oneIn = 8;
  if (launch.isSearch || plans_.mayBeTrial(*launch.shape)) return std::nullopt;
  if (options_.timesAll || rows_[launch.row].attempts++ < always) return Sample{launch.row, runs_};
  return mixed(0, ++draws_) % oneIn == 0 ? std::optional(Sample{launch.row, runs_, true}) : std::nullopt;
}

/// The first calls are all timed, and are often slower than the rest, so they stand only for themselves.
double ProfileBuilder::Row::gpuSecondsPerCall() const {
  if (shown.timedCalls == 0) return 0;
  const auto timed = static_cast<double>(shown.timedCalls);
  const double calls = std::max(static_cast<double>(shown.times.calls), timed);
  const double usual = drawnCalls == 0 ? sampledSeconds / timed : drawnSeconds / static_cast<double>(drawnCalls);
  return (sampledSeconds + usual * (calls - timed)) / calls;
}

void ProfileBuilder::addRun(const Run& run) {
  const Launch& launch = run.launch;
  Row& row = rows_[launch.row];
  const bool warmsUp = !launch.shape->isWarm();
  const Times times{1, 0, warmsUp ? 0 : run.seconds};
  row.shown.times += times;
  row.shown.warmUpSeconds += warmsUp ? run.seconds : 0;
  row.shown.workspaceBytes = launch.workspaceBytes;
  row.leastHostSeconds = row.shown.times.calls == 1 ? run.seconds : std::min(row.leastHostSeconds, run.seconds);
  row.path = run.path;
  row.engine = launch.engine;
  row.wasSearched = launch.shape->wasSearched;
  if (const std::pair key(run.path, launch.row); byPathAndRow_.size() < mostPathsAndRows || byPathAndRow_.contains(key))
    byPathAndRow_[key] += times;
  hostPace_.add(runs_++, run.start);
  plans_.addRun(*launch.shape, run.path, run.start + run.seconds);
}

void ProfileBuilder::endTrial() {
  plans_.endTrial();
  for (const Run& run : std::exchange(trialRuns_, {})) addRun(run);
}

void ProfileBuilder::addLaunch(const Launch& launch, Site path, uint32_t thread, double start, double seconds) {
  lastMoment_ = std::max(lastMoment_, start + seconds);
  if (plans_.onTrial() && (plans_.onTrial() != launch.shape || !plans_.mayBeTrial(*launch.shape))) endTrial();
  addSpan(launch.isSearch ? size_t{OfSearch} : OfFirstRow + launch.row, thread, start, seconds);
  if (launch.isSearch) return plans_.addSearch(*launch.shape, seconds);
  if (!plans_.mayBeTrial(*launch.shape)) return addRun({launch, path, start, seconds});
  if (plans_.addTrialRun(launch.shape, launch.plan, start)) trialRuns_.clear();
  trialRuns_.push_back({launch, path, start, seconds});
}

void ProfileBuilder::addGpuTime(const Sample& sample, double start, double seconds, bool wasQueued) {
  Row& row = rows_[sample.row];
  ++row.shown.timedCalls;
  row.sampledSeconds += seconds;
  if (sample.isDrawn) ++row.drawnCalls, row.drawnSeconds += seconds;
  queuedCalls_ += wasQueued ? 1 : 0;
  lastMoment_ = std::max(lastMoment_, start + seconds);
  addSpan(OfFirstRow + sample.row, 0, start, seconds);
  gpuPace_.add(sample.number, start);
}

void ProfileBuilder::addPreparation(const Call& call, const Verdict& verdict, const EngineNotes* notes, double start,
                                    double seconds) {
  const bool isBackend = call.function->isBackend();
  const auto shape = (isBackend ? call.graph != nullptr : verdict.convolution != 0)
                         ? plans_.shapeOf(call, shapeKeyOf(call, verdict), start)
                         : nullptr;
  if (!shape) return addRepeatedQuery(seconds);
  const bool asksHeuristics = !isBackend || targetOf(call)->kind == BackendKind::Heuristics;
  if (constexpr double visible = 20e-6; seconds > visible)
    addSpan(asksHeuristics ? OfHeuristics : OfBuilding, call.thread, start, seconds);
  if (!notes) return plans_.addStep(*shape, asksHeuristics ? Preparation::Heuristics : Preparation::Building, seconds);
  if (plans_.onTrial()) endTrial();
  const Argument& plan = call[arg::descriptor];
  plans_.addPlan(*shape, plan.object->serial, *notes, Dims(plan.values)[PlanWorkspace], seconds);
}

void ProfileBuilder::addSpan(size_t name, uint32_t thread, double start, double seconds) {
  if (!options_.keepsSpans) return;
  if (spans_.size() == mostSpans) spans_.pop_front();
  spans_.push_back({static_cast<uint32_t>(name), thread, start, seconds});
}

void ProfileBuilder::Pace::add(uint64_t number, double moment) {
  if (number < marks_[2].first) return;
  marks_[2] = {number, moment};
  if (number >= 2 * marks_[1].first) marks_ = {marks_[1], marks_[2], marks_[2]};
}

double ProfileBuilder::Pace::secondsPerCall() const {
  const auto [first, start] = marks_[0];
  const auto [last, end] = marks_[2];
  return first == 0 ? 0 : (end - start) / static_cast<double>(last - first);
}

/// By the GPU's clock where there is one, since the host may be far ahead.
double ProfileBuilder::steadySeconds() const {
  for (const Pace* pace : {&gpuPace_, &hostPace_})
    if (const double seconds = pace->secondsPerCall(); seconds > 0) return seconds * static_cast<double>(runs_);
  return lastMoment_;
}

TimedProcess ProfileBuilder::process(const Profile& profile) const {
  TimedProcess process{.gpuSeconds = profile.total().gpuSeconds, .spans = {spans_.begin(), spans_.end()}};
  for (const PreparationTimes& times : profile.preparation) process.preparationSeconds += times.steadySeconds;
  if (spans_.empty()) return process;
  process.names = {"heuristics", "building a plan", "search"};
  for (const Row& row : rows_) process.names.push_back(fmt::format("{} {}", row.shown.operation, row.shown.shape));
  return process;
}

ProfileBuilder::Unnamed ProfileBuilder::snapshot() const {
  Unnamed made;
  Profile& profile = made.profile;
  const auto withGpuTime = [](Times times, const Row& row) {
    times.gpuSeconds = row.gpuSecondsPerCall() * static_cast<double>(times.calls);
    return times;
  };
  for (const Row& row : rows_) {
    if (row.shown.times.calls + row.shown.capturedCalls == 0) continue;
    TimedConfiguration& shown = profile.configurations.emplace_back(row.shown);
    shown.times = withGpuTime(shown.times, row);
    if (row.engine >= 0 && row.example) shown.engine = fmt::format("engine {}", row.engine);
    shown.request = {.engine = row.engine, .wasSearched = row.wasSearched};
    made.examples.emplace_back(row.example, row.path);
  }
  for (const auto& [key, times] : byPathAndRow_)
    made.callers.emplace_back(key.first, withGpuTime(times, rows_[key.second]));
  for (auto& [planning, path] : plans_.repeatedPlanning()) {
    profile.planning.push_back(std::move(planning));
    made.planningPaths.push_back(path);
  }
  profile.preparation = plans_.preparation();
  profile.seconds = lastMoment_;
  profile.steadySeconds = std::min(steadySeconds(), lastMoment_);
  profile.queuedCalls = queuedCalls_;
  profile.processes = {process(profile)};
  return made;
}

}  // namespace cudnncheck
