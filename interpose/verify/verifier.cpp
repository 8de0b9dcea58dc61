#include "interpose/verify/verifier.h"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <cmath>
#include <thread>

#include "checker/frames.h"
#include "checker/model/prefetch.h"
#include "interpose/facts/driver.h"
#include "interpose/frameworks/pytorch_operation.h"
#include "interpose/system/held_exceptions.h"
#include "interpose/verify/second_run.h"
#include "interpose/verify/wrong_call.h"

namespace cudnncheck::verify {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view lacksTime = "its turn did not come within the budget of time and memory";

/// PyTorch computes gradients on threads of its own.
bool isAutogradThread() {
  static constinit thread_local std::optional<bool> known;
  if (std::array<char, 16> name{}; !known)
    known = prctl(PR_GET_NAME, name.data()) == 0 && std::string_view(name.data()).starts_with("pt_autograd");
  return *known;
}

Direction directionOf(const BoundCall& bound) {
  const Direction direction = bound.configuration->reference.direction;
  if (direction == Direction::Forward || !bound.isOfPyTorch) return direction;
  return isAutogradThread() ? Direction::Backward : Direction::Forward;  // a transposed convolution's forward pass too
}

}  // namespace

Verifier::Verifier(Options options, Symbolizer& symbolizer, Listener listener)
    : options_(options), symbolizer_(symbolizer), listener_(std::move(listener)), schedule_(options.recomputesAll) {}

std::shared_ptr<const BoundCall> Verifier::bind(const CheckedCall& checked, const Target& target) {
  if (!target.function->launchesWork() && !target.function->isLtMatmul()) return nullptr;
  const HeldExceptions held;
  return configurations_.bind(checked, target);
}

/// An empty reason says that it has been recomputed, which is for good.
void Verifier::count(Configuration& configuration, std::string_view whyNotRecomputed) {
  if (configuration.isRecomputed) return;
  if (!configuration.reference.compiled) whyNotRecomputed = configuration.reference.whyNot;
  auto& others = coverage_.otherConfigurations;
  if (std::exchange(configuration.isCounted, true)) {
    if (whyNotRecomputed == configuration.whyNotRecomputed) return;
    if (const auto earlier = others.find(std::string(configuration.whyNotRecomputed)); --earlier->second == 0)
      others.erase(earlier);
  }
  configuration.whyNotRecomputed = whyNotRecomputed;
  configuration.isRecomputed = whyNotRecomputed.empty();
  ++(configuration.isRecomputed ? coverage_.recomputedConfigurations : others[std::string(whyNotRecomputed)]);
}

[[gnu::noinline]] void Verifier::skip(const BoundCall& bound, std::string_view why) {
  const std::lock_guard lock(mutex_);
  ++coverage_.unscannedCalls[std::string(why)];
  if (bound.configuration) count(*bound.configuration, why);
}

[[gnu::hot]] Verifier::Entry* Verifier::enqueue(const std::shared_ptr<const BoundCall>& bound, Workplace& workplace,
                                                Site path) {
  Configuration& configuration = *bound->configuration;
  const RunCounts::Key counted = RunCounts::keyOf(*bound, symbolizer_);
  const std::lock_guard lock(mutex_);
  runs_.prefetch(counted);
  if (next_ - oldest_ == mostJobs) return runs_.add(counted), nullptr;
  Entry& entry = entries_[next_ % mostJobs];
  Job& job = entry.job = {bound, next_, schedule_.effortFor(configuration), options_.keepsMagnitudes};
  workplace.placeProgram(job, oldest_);
  if (job.effort && (!job.program || !workplace.reserveMemory(job))) job.effort.reset();
  if (job.effort) ++configuration.recomputations;
  if (!configuration.isCounted) {
    count(configuration, lacksTime);
    for (const reference::BufferRole& role : configuration.reference.buffers)
      if (role.layout.type == DataType::Half) usesHalf_ = true;
  }
  entry.workplace = &workplace;
  entry.state.store(State::Begun, std::memory_order_relaxed);  // `next_` makes it known
  entry.path = path;
  entry.run = runs_.add(counted);
  entry.layer = counted.layer;
  entry.direction = directionOf(*bound);
  entry.followsFinding = next_ < explainedUntil_;
  entry.secondRun.reset();
  prefetch(std::span(&entries_[++next_ % mostJobs], 1));
  return &entry;
}

[[gnu::hot]] uint64_t Verifier::begin(const std::shared_ptr<const BoundCall>& bound) {
  if (postponed_) launchPostponedBefore(*bound);
  if (bound->drewFinding) {
    const std::lock_guard lock(mutex_);
    explainedUntil_ = next_ + mostJobs;
  }
  if (!bound->whySkipped.empty()) return skip(*bound, bound->whySkipped), 0;
  if (Driver::get()->mayBeCapturing(bound->stream)) return skip(*bound, "it was captured in a CUDA graph"), 0;
  Workplace* workplace = ofThisContext(workplaces_, mutex_);
  if (!workplace) return skip(*bound, "its thread had no CUDA context that was ready"), 0;
  if (!workplace->whyUnusable().empty()) return skip(*bound, workplace->whyUnusable()), 0;

  if (options_.recomputesAll)
    collectUntil([&] {
      const std::lock_guard lock(mutex_);
      return next_ - oldest_ < mostJobs / 2 && workplace->hasRoomFor(*bound);
    });
  Entry* entry = enqueue(bound, *workplace, symbolizer_.rememberRun(bound->site, bound->latestRun));
  if (!entry) return skip(*bound, "too many earlier results were still to come"), 0;
  if (!Workplace::keepInputs(entry->job)) entry->job.copied = 0;
  return entry->job.sequence;
}

[[gnu::hot]] void Verifier::launch(Entry& entry, bool hasFailed, const std::function<void()>& onceLaunched) {
  const bool isLaunched = !hasFailed && entry.workplace->launch(entry.job);
  const State reached = isLaunched ? State::Launched : State::Dropped;
  try {
    if (!isLaunched) skip(*entry.job.bound, hasFailed ? "the call failed" : refusedLaunch);
    if (isLaunched && onceLaunched) onceLaunched();
  } catch (...) {
    entry.state = reached;
    throw;
  }
  entry.state.store(reached, std::memory_order_release);
}

void Verifier::launchPostponed() {
  if (Entry* entry = std::exchange(postponed_, nullptr)) launch(*entry, false);
}

[[gnu::hot]] void Verifier::launchPostponedBefore(uint64_t start, uint64_t bytes) {
  for (size_t place = 0; postponed_ && place < postponed_->job.bound->buffers.size(); ++place)
    if (overlaps(*postponed_->job.bound, place, start, bytes)) launchPostponed();
}

[[gnu::hot]] void Verifier::launchPostponedBefore(const BoundCall& bound) {
  if (!bound.whySkipped.empty()) return launchPostponed();  // what it writes may not be known
  for (size_t place = 0; place < bound.buffers.size(); ++place)
    if (bound.buffers[place].isOutput) launchPostponedBefore(bound.buffers[place].address, bytesOf(bound, place));
}

[[gnu::hot]] bool Verifier::launchWithPostponed(Entry& entry) {
  Entry& first = *postponed_;
  if (first.workplace != entry.workplace || first.job.bound->stream != entry.job.bound->stream ||
      !entry.workplace->launch(first.job, entry.job))
    return false;
  postponed_ = nullptr;
  for (Entry* both : {&first, &entry}) both->state.store(State::Launched, std::memory_order_release);
  return true;
}

[[gnu::hot]] void Verifier::end(uint64_t sequence, bool hasFailed, const Call* call, Binding& library) {
  Entry& entry = entries_[sequence % mostJobs];
  const Job& job = entry.job;
  const bool canShare = !hasFailed && job.canShareLaunch();
  if (canShare && !postponed_ && job.bound->isOfPyTorch && runOfOperation().pass == OperationPass::BackwardInTwoCalls) {
    postponed_ = &entry;
  } else if (!canShare || !postponed_ || !launchWithPostponed(entry)) {
    launchPostponed();
    if (call && job.effort && job.effort->isAwaited)
      launch(entry, hasFailed, [&] { awaitResult(entry, *call, library); });
    else
      launch(entry, hasFailed);
  }
  if (constexpr uint64_t together = 8; call || sequence % together == 0) collect();  // their notices share a cache line
}

/// Not for long, since the stream may be waiting for this very thread.
void Verifier::awaitResult(Entry& entry, const Call& call, Binding& library) {
  const Clock::time_point start = Clock::now();
  const auto hasCome = [&] { return entry.workplace->noticeOf(entry.job) != reference::Notice::Pending; };
  while (!hasCome() && Clock::now() - start < 500ms) std::this_thread::yield();
  const HeldExceptions held;
  if (const reference::Outcome& outcome = entry.workplace->outcomeOf(entry.job);
      hasCome() && summaryOf(entry.job, outcome).hasWrongSample) {
    Observation seen = observationOf(entry.job, outcome);
    entry.secondRun = seen.secondRun = runAgain(call, library, entry.job, seen);
    if (options_.keepsWrongCalls && seen.wrongOutput())
      entry.wrongCall = std::make_unique<WrongCall>(keepWrongCall(call, library, entry.job, seen));
  }
  const std::lock_guard lock(mutex_);
  schedule_.charge(Clock::now() - start);
}

[[gnu::hot]] void Verifier::countResult(const Entry& entry, const OutcomeSummary& summary) {
  const Job& job = entry.job;
  Configuration& configuration = *job.bound->configuration;
  ++coverage_.scannedCalls;
  if (!summary.hasBadOutput) lastClean_ = entry.path;
  if (job.effort) {
    coverage_.recomputedCalls += summary.hasJudgedSample ? 1 : 0;
    coverage_.closest = std::max(coverage_.closest, summary.closest);
    count(configuration,
          summary.hasJudgedSample ? "" : "no sample could be judged, for want of defined and finite inputs");
  }
  if (!options_.keepsMagnitudes) return;
  const reference::Reference& reference = configuration.reference;
  const auto output = std::ranges::find_if(reference.buffers, [](const auto& role) { return role.buffer.isOutput; });
  if (!output->buffer.isScanned) return;
  const std::string_view name = reference.operation.empty() ? configuration.function->name : reference.operation;
  const uint64_t key = mixed(entry.layer, std::hash<std::string_view>{}(name));
  Series* series = series_.find(key);
  if (!series) series = &(series_.add(key) = {key, entry.path, {std::string(name), output->layout.type}});
  series->magnitudes.add(entry.run,
                         summary.hasBadOutput && !reference.isPadded ? INFINITY : entry.workplace->largestOf(job));
}

[[gnu::hot]] void Verifier::collect(Entry& entry) {
  const Job& job = entry.job;
  const reference::Outcome& outcome = entry.workplace->outcomeOf(job);
  OutcomeSummary summary;
  std::optional<HeldExceptions> held;
  if (entry.state == State::Launched && entry.workplace->noticeOf(job) == reference::Notice::HasOutcome)
    held.emplace(), summary = summaryOf(job, outcome);
  std::optional<Observation> seen;
  if (summary.hasBadOutput || summary.hasWrongSample) {
    seen = observationOf(job, outcome);
    seen->path = entry.path;
    seen->run = entry.run;
    seen->direction = entry.direction;
    seen->processUsesHalf = usesHalf_;
    seen->followsFinding = entry.followsFinding;
    seen->lastClean = lastClean_;
    seen->secondRun = entry.secondRun;
    seen->gpu = entry.workplace->gpu();
  }
  const std::unique_ptr<WrongCall> wrongCall = std::move(entry.wrongCall);
  {
    const std::lock_guard lock(mutex_);
    if (entry.state == State::Launched) countResult(entry, summary);
    entry.workplace->release(job);
    entry.job.bound.reset();
    ++oldest_;
  }
  if (seen) listener_(*seen, wrongCall.get());
}

[[gnu::hot]] void Verifier::collect() {
  if (isCollecting_.exchange(true)) return;
  const std::unique_ptr<std::atomic<bool>, decltype([](auto* flag) { *flag = false; })> collecting(&isCollecting_);
  while (oldest_ != next_) {
    Entry& entry = entries_[oldest_ % mostJobs];
    const State state = entry.state;
    if (state == State::Begun ||
        (state == State::Launched && entry.workplace->noticeOf(entry.job) == reference::Notice::Pending))
      return;
    collect(entry);
  }
}

template <class IsDone>
void Verifier::collectUntil(const IsDone& isDone) {
  uint64_t oldest = oldest_;
  for (Clock::time_point progress = Clock::now(); collect(), !isDone() && oldest_ != stalledAt_;
       std::this_thread::yield()) {
    if (std::exchange(oldest, oldest_) != oldest_) progress = Clock::now();
    if (Clock::now() - progress > 1s) stalledAt_ = oldest;
  }
}

void Verifier::drain() {
  collectUntil([this, last = next_.load()] { return oldest_ >= last; });
}

std::vector<Magnitudes> Verifier::magnitudes() {
  constexpr size_t mostShown = 400;
  std::vector<Series> all;
  std::unique_lock lock(mutex_);
  std::ranges::copy_if(series_.places(), std::back_inserter(all), [](const Series& series) { return series.key != 0; });
  lock.unlock();
  std::ranges::sort(all, std::greater(), [](const Series& series) { return series.magnitudes.shareOfLimit(); });
  std::vector<Magnitudes> named;
  for (Series& series : std::span(all).first(std::min(all.size(), mostShown))) {
    const std::string layer = layerOf(symbolizer_.framesAt(series.path));
    series.magnitudes.name =
        fmt::format("{} ({})", layer.empty() ? symbolizer_.positionOf(series.path) : layer, series.magnitudes.name);
    named.push_back(std::move(series.magnitudes));
  }
  return named;
}

Coverage Verifier::coverage() {
  const std::lock_guard lock(mutex_);
  Coverage covered = coverage_;
  if (next_ != oldest_) covered.unscannedCalls["the GPU had not finished it"] = next_ - oldest_;
  return covered;
}

}  // namespace cudnncheck::verify
