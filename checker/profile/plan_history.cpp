#include "checker/profile/plan_history.h"

namespace cudnncheck {
namespace {

constexpr size_t mostFamilies = 4096, mostShapes = 65536, mostPlans = 64, mostCallers = 1024;
constexpr uint64_t longestTrial = 32;  // runs of one plan

Planning::Costs operator-(const Planning::Costs& a, const Planning::Costs& b) {
  return {a.runs - b.runs,
          a.shapes - b.shapes,
          a.rebuilds - b.rebuilds,
          a.shapeSeconds - b.shapeSeconds,
          a.searchSeconds - b.searchSeconds,
          a.rebuildSeconds - b.rebuildSeconds,
          a.seconds - b.seconds};
}

void countAsNew(PlanHistory::Shape& shape) {
  if (!std::exchange(shape.isCounted, true)) ++shape.family->planning.all.shapes;
}

}  // namespace

std::shared_ptr<PlanHistory::Shape> PlanHistory::shapeOf(const Call& call, uint64_t key, double moment) {
  if (const auto known = shapes_.find(key); known != shapes_.end()) return known->second;
  const LayerKind kind = layerKindOf(call);
  const bool hasRoom = families_.size() < mostFamilies || families_.contains(kind.key);
  const auto [place, isNew] = families_.try_emplace(hasRoom ? kind.key : families_.begin()->first);
  Planning& planning = place->second.planning;
  if (isNew) {
    place->second.firstMoment = moment;
    planning = {std::string(call.function->name), operationOf(call)};
    for (const auto& [name, size] : kind.sizes) planning.sizes.push_back({name, size, size});
  }
  for (size_t axis = 0; hasRoom && axis < std::min(kind.sizes.size(), planning.sizes.size()); ++axis) {
    Planning::Range& range = planning.sizes[axis];
    range.least = std::min(range.least, kind.sizes[axis].second);
    range.most = std::max(range.most, kind.sizes[axis].second);
  }
  if (shapes_.size() == mostShapes) shapes_.clear();
  return shapes_[key] = std::make_shared<Shape>(Shape{&place->second});
}

void PlanHistory::count(bool isSteady, Preparation kind, double seconds) {
  PreparationTimes& times = preparation_[static_cast<size_t>(kind)];
  ++times.calls;
  (isSteady ? times.steadySeconds : times.warmUpSeconds) += seconds;
}

void PlanHistory::addStep(Shape& shape, Preparation kind, double seconds) {
  count(shape.isWarm(), kind, seconds);
  shape.unassignedSeconds += seconds;
}

void PlanHistory::addQuery(double seconds) { count(hasRun_, Preparation::Heuristics, seconds); }

void PlanHistory::addPlan(Shape& shape, uint64_t serial, const EngineNotes& notes, int64_t workspaceBytes,
                          double seconds) {
  count(shape.isWarm(), notes.compilesAtRunTime ? Preparation::Compilation : Preparation::Building, seconds);
  if (shape.engines.size() == mostPlans) shape.engines.erase(shape.engines.begin());
  shape.engines[serial] = notes.index;
  seconds += std::exchange(shape.unassignedSeconds, 0);
  Planning::Costs& costs = shape.family->planning.all;
  const std::pair chosen(notes.index, workspaceBytes);
  if (!shape.hasRun) {
    countAsNew(shape);
    costs.shapeSeconds += seconds;
    if (shape.untriedPlans != 0) shape.furtherPlanSeconds += seconds;
  } else if (shape.untriedPlans != 0 || chosen == shape.lastEngineAndWorkspace) {
    costs.rebuilds += shape.untriedPlans == 0 ? 1 : 0;
    costs.rebuildSeconds += seconds;
  } else {
    costs.searchSeconds += seconds;  // XLA builds and times one plan after another
  }
  if (shape.untriedPlans++ == 0) shape.lastEngineAndWorkspace = chosen;
}

void PlanHistory::addSearch(Shape& shape, double seconds) {
  count(shape.isWarm(), Preparation::Search, seconds);
  Planning::Costs& costs = shape.family->planning.all;
  const bool isAgain = std::exchange(shape.wasSearched, true) && shape.hasRun;
  countAsNew(shape);
  costs.rebuilds += isAgain ? 1 : 0;
  (isAgain ? costs.rebuildSeconds : costs.searchSeconds) += seconds;
}

bool PlanHistory::mayBeTrial(const Shape& shape) const {
  return shape.untriedPlans > 1 && (trial_.shape.get() != &shape || trial_.runs < longestTrial);
}

bool PlanHistory::addTrialRun(const std::shared_ptr<Shape>& shape, uint64_t plan, double moment) {
  if (trial_.shape == shape && trial_.plan == plan) return ++trial_.runs, false;
  const bool followsOther = trial_.shape == shape;
  if (followsOther) {
    Planning::Costs& costs = shape->family->planning.all;
    const double building = std::exchange(shape->furtherPlanSeconds, 0);  // which only the search has needed
    count(shape->isWarm(), Preparation::Search, moment - trial_.start);
    costs.shapeSeconds -= building;
    (shape->hasRun ? costs.rebuildSeconds : costs.searchSeconds) += building + moment - trial_.start;
    shape->wasSearched = true;
  }
  trial_ = {shape, plan, 1, moment};
  return followsOther;
}

void PlanHistory::endTrial() {
  if (trial_.shape) trial_.shape->untriedPlans = 0, trial_.shape->hasRun = true;
  trial_ = {};
}

void PlanHistory::addRun(Shape& shape, Site path, double moment) {
  hasRun_ = shape.hasRun = true;
  shape.untriedPlans = 0;
  Family& family = *shape.family;
  if (family.path != path && family.callers.size() < mostCallers) family.callers.insert(path);
  family.path = path;
  Planning::Costs& costs = family.planning.all;
  costs.seconds = moment - family.firstMoment;
  if (std::has_single_bit(++costs.runs)) family.marks = {family.marks[1], costs};
}

std::vector<std::pair<Planning, Site>> PlanHistory::repeatedPlanning() const {
  constexpr uint64_t few = 3;
  std::vector<std::pair<Planning, Site>> found;
  for (const auto& [key, family] : families_) {
    Planning planning = family.planning;
    planning.late = planning.all - family.marks[0];
    planning.callers = std::max<uint64_t>(family.callers.size(), 1);
    if (family.path != 0 && planning.all.shapes + planning.all.rebuilds > few)
      found.emplace_back(planning, family.path);
  }
  return found;
}

}  // namespace cudnncheck
