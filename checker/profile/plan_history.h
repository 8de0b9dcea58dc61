// Tells apart why a program plans: for a shape that is new, to search for the fastest plan, or once more.
#pragma once

#include <unordered_map>

#include "checker/model/graph/engine_notes.h"
#include "checker/profile/profile.h"

namespace cudnncheck {

/// Moments are in seconds since any fixed one. Not thread-safe.
class PlanHistory {
 public:
  struct Family {
    Planning planning;
    Site path = 0;
    std::set<Site> callers;
    std::array<Planning::Costs, 2> marks;  // as they were at the last two powers of two of its runs
    double firstMoment = 0;
  };

  struct Shape {
    Family* family = nullptr;
    std::map<uint64_t, int64_t> engines;  // by the serial numbers of its latest plans
    std::pair<int64_t, int64_t> lastEngineAndWorkspace;
    bool isCounted = false, hasRun = false, wasSearched = false;
    uint64_t untriedPlans = 0;
    double unassignedSeconds = 0, furtherPlanSeconds = 0;

    /// Until its kind of layer has run, all that is done for it is warm-up.
    [[nodiscard]] bool isWarm() const { return family->planning.all.runs != 0; }
  };

  /// Of a call that runs, plans or searches. `key` is the same for all those with one shape.
  std::shared_ptr<Shape> shapeOf(const Call& call, uint64_t key, double moment);

  /// A step towards a plan, which the next call of `addPlan` assigns.
  void addStep(Shape& shape, Preparation kind, double seconds);
  /// One whose shape is not known.
  void addQuery(double seconds);
  void addPlan(Shape& shape, uint64_t serial, const EngineNotes& notes, int64_t workspaceBytes, double seconds);
  /// A search that one call makes by itself.
  void addSearch(Shape& shape, double seconds);

  /// Whether the next run may be one of a search, in which the program times several plans one after another.
  [[nodiscard]] bool mayBeTrial(const Shape& shape) const;
  /// For such a run. Returns whether it ends another plan's trial, whose runs were then no real ones.
  bool addTrialRun(const std::shared_ptr<Shape>& shape, uint64_t plan, double moment);
  /// The runs of the latest trial were real ones after all.
  void endTrial();
  void addRun(Shape& shape, Site path, double moment);

  [[nodiscard]] const std::shared_ptr<Shape>& onTrial() const { return trial_.shape; }
  [[nodiscard]] const std::array<PreparationTimes, preparationKinds>& preparation() const { return preparation_; }
  /// Those of the families that have been planned for more than a few times, each with a stack that has run it.
  [[nodiscard]] std::vector<std::pair<Planning, Site>> repeatedPlanning() const;

 private:
  struct Trial {
    std::shared_ptr<Shape> shape;
    uint64_t plan = 0, runs = 0;
    double start = 0;
  };

  void count(bool isSteady, Preparation kind, double seconds);

  std::unordered_map<uint64_t, Family> families_;
  std::unordered_map<uint64_t, std::shared_ptr<Shape>> shapes_;
  std::array<PreparationTimes, preparationKinds> preparation_;
  Trial trial_;
  bool hasRun_ = false;
};

}  // namespace cudnncheck
