#include "checker/model/graph/searches.h"

#include "checker/model/graph/building.h"

namespace cudnncheck {
namespace {

constexpr size_t mostOpenSearches = 100, mostPlannedGraphs = 65536, mostReasons = 32;

/// cuDNN's heuristics give a paragraph for each engine that they tried, which starts with the innermost reason.
std::vector<std::string> splitReasons(std::string_view text) {
  constexpr std::string_view engineStart = "{\"engineId\"", reasonStart = "Reason: ";
  if (text.find(reasonStart) == std::string_view::npos) return {std::string(text.substr(0, text.find('\n')))};
  std::vector<std::string> reasons;
  for (size_t at = text.find(reasonStart); at != std::string_view::npos; at = text.find(reasonStart, at)) {
    const size_t end = text.find('\n', at += reasonStart.size());
    if (end != std::string_view::npos || reasons.empty()) reasons.emplace_back(text.substr(at, end - at));
    at = text.find(engineStart, at);
  }
  return reasons;
}

int stageOf(BackendKind kind) {
  if (kind == BackendKind::Graph || kind == BackendKind::Engine) return 1;
  return kind == BackendKind::Plan ? 3 : 2;
}

bool foundNothing(const Call& call) { return call.function->step == Step::Get && call[arg::elementCount].holdsOnly(0); }

}  // namespace

void PlanSearches::addReasons(const Call& call, Progress& progress) {
  auto& reasons = progress.search.reasons;
  for (std::string& reason : splitReasons(call.reason)) {
    if (reason.empty()) reason = call.failed() ? call.statusName() : "the heuristics propose no engine";
    if (reasons.size() < mostReasons || reasons.contains(reason)) ++reasons[reason];
  }
  progress.search.lastAttempt = std::make_shared<OwnedCall>(call);
  progress.search.programCarriedOn = false;
  awaitsWork_ = true;
}

std::vector<PlanSearches::Progress>::iterator PlanSearches::progressOf(const Call& call) {
  const auto known = std::ranges::find(open_, call.graph->fingerprint,
                                       [](const Progress& own) { return own.search.graph->fingerprint; });
  if (known != open_.end()) return known;
  if (open_.size() == mostOpenSearches) open_.erase(open_.begin());
  return open_.insert(open_.end(), {{call.graph->shared_from_this(), {}, call.version}});
}

void PlanSearches::record(const Call& call) {
  const Backend* target = targetOf(call);
  const bool asksHeuristics = call.function->step == Step::Get && attributeOf(call) == Attribute::HeuristicsResults;
  if (!target || !call.graph || !isSearchStep(call) || target->kind == BackendKind::KernelCache) return;
  if (asksHeuristics ? !target->isReady() : call.function->step == Step::Get || target->isReady()) return;
  // Asked only for their number, the heuristics also count the engines that they will then find unfit.
  if (asksHeuristics && call.operands.empty() && !call.failed() && !foundNothing(call)) return;
  const bool refused = call.failed() || foundNothing(call), isPlan = target->kind == BackendKind::Plan;
  if ((refused && followsEarlierMistake(call)) ||
      (!refused && !asksHeuristics && target->kind == BackendKind::Heuristics))
    return;

  const uint64_t fingerprint = call.graph->fingerprint;
  const std::lock_guard lock(mutex_);
  if (planned_.contains(fingerprint)) return;
  const auto progress = progressOf(call);
  const auto stateOf = [](const Progress& own) { return own.hasFailed() ? 1 + own.search.reasons.size() : 0; };
  const size_t before = stateOf(*progress);
  if (refused) addReasons(call, *progress);
  progress->search.isOfSavedPlan = target->isLoaded;
  const bool isPlanned = isPlan && !refused;
  int& furthest = refused ? progress->furthestRefused : progress->furthestAccepted;
  furthest = std::max(furthest, stageOf(target->kind));
  if (before != (isPlanned ? 0 : stateOf(*progress))) ++revision_;
  if (!isPlanned) return;
  open_.erase(progress);
  if (planned_.size() == mostPlannedGraphs) planned_.clear();
  planned_.insert(fingerprint);
  for (Progress& other : open_) other.search.programCarriedOn = true;
}

void PlanSearches::recordTrial(const Call& call) {
  constexpr int stageOfRun = 4;
  const std::lock_guard lock(mutex_);
  if (ran_.contains(call.graph->fingerprint)) return;
  if (call.failed()) {
    const auto progress = progressOf(call);
    addReasons(call, *progress);
    progress->furthestRefused = stageOfRun;
    return void(++revision_);
  }
  revision_ += std::erase_if(
      open_, [&](const Progress& own) { return own.search.graph->fingerprint == call.graph->fingerprint; });
  if (ran_.size() == mostPlannedGraphs) ran_.clear();
  ran_.insert(call.graph->fingerprint);
}

void PlanSearches::setRemedy(uint64_t fingerprint, std::shared_ptr<const Remedy> remedy) {
  const std::lock_guard lock(mutex_);
  for (Progress& progress : open_)
    if (progress.search.graph->fingerprint == fingerprint) return void(progress.search.remedy = std::move(remedy));
}

void PlanSearches::markCarriedOn() {
  const std::lock_guard lock(mutex_);
  for (Progress& progress : open_) progress.search.programCarriedOn = true;
  awaitsWork_ = false;
}

std::vector<PlanSearch> PlanSearches::failed() const {
  std::vector<PlanSearch> searches;
  const std::lock_guard lock(mutex_);
  for (const Progress& progress : open_)
    if (progress.hasFailed()) searches.push_back(progress.search);
  return searches;
}

}  // namespace cudnncheck
