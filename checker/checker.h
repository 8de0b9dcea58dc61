#pragma once

#include <atomic>

#include "checker/binder.h"
#include "checker/checked_call.h"
#include "checker/deep_checker.h"
#include "checker/history.h"
#include "checker/model/describe.h"
#include "checker/model/graph/searches.h"
#include "checker/object_changes.h"
#include "checker/rules/catalog.h"
#include "checker/tally.h"

namespace cudnncheck {

/// Whether its failure is an answer that the program expects.
bool isProbe(const Call& call);

/// What a bound call adds to the summary.
Counts countsOf(const Call& call, const Verdict& verdict);

/// Follows one process's calls and applies the rules. Each call goes through bind, before and after, which add their
/// findings to it. Thread-safe.
class Checker {
 public:
  Checker(Tally& tally, SiteNamer nameSite, bool keepsRecipes = false);

  [[nodiscard]] ObjectStore& objects() { return objects_; }
  [[nodiscard]] DeepChecker& deep() { return deep_; }
  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const PlanSearches& planSearches() const { return searches_; }
  [[nodiscard]] PlanSearches& planSearches() { return searches_; }

  /// Needs the arguments and the host arrays. The cache is the calling thread's.
  void bind(CheckedCall& checked, VerdictCache& cache) {
    checked.progress.verdict = &cudnncheck::bind(checked.call, objects_, cache);
    if (plans_[checked.call.function->id].usesDropout) [[unlikely]]
      bindDropout(checked.call);
  }
  /// Needs the facts about the arguments' memory.
  void before(CheckedCall& checked);
  /// Whether cuDNN refused it for no cause that is certain yet, so that asking more is worth while.
  [[nodiscard]] bool isUnexplained(const CheckedCall& checked) const;
  /// Needs the result.
  void after(CheckedCall& checked);

  /// False if checks were left out because the library or a handle could not be started.
  [[nodiscard]] bool hasRunEveryCheck(const CheckedCall& checked) const { return !followsFailedStart(checked.call); }
  /// In place of `before` and `after`, for a call that is known to draw nothing and to leave the history as it is.
  void countRepeat(uint32_t thread, const Counts& counts, bool launchesWork) {
    tally_.add(thread, counts);
    if (launchesWork) searches_.noteWork();
  }
  [[nodiscard]] Occupancy& occupancyOfPlan(uint64_t serial) { return planOccupancies_.of(serial); }

  /// What `finish` would say of the graphs without a plan, as notes. It changes together with the revision.
  [[nodiscard]] std::vector<Finding> provisional() const;
  [[nodiscard]] uint64_t provisionalRevision() const { return searches_.revision(); }
  /// When the process ends.
  std::vector<Finding> finish(int exitStatus, const SiteNamer& moduleOf = {});
  std::vector<Finding> leaks();

 private:
  using CheckFunction = decltype(Check::run);

  /// What applies to one function.
  struct alignas(64) Plan {
    History::Recording recording = nullptr;
    bool usesDropout = false, occupiesHandle = false;
    uint8_t stagesOfEveryCall = 0;  // a bit for each that has a check which reads more than settings
    std::array<std::vector<CheckFunction>, stageCount> checks;
  };

  void bindDropout(OwnedCall& call);
  void enterObjects(CheckedCall& checked, OtherCalls& others);
  void runChecks(Stage stage, CheckedCall& checked, const OtherCalls& others, Findings& out);
  [[gnu::cold]] void keepEarlyFindings(CheckedCall& checked, Findings& out);
  /// Whether what it is given could not be created, which is already reported.
  [[nodiscard]] bool followsFailedStart(const Call& call) const;
  /// False where the failure only follows from an error that is already reported.
  [[nodiscard]] bool needsExplaining(const CheckedCall& checked) const;
  void findCause(const CheckedCall& checked, Stage stage, Findings& out) const;
  [[gnu::cold]] void explainFailure(const CheckedCall& checked, Findings& out) const;
  [[gnu::cold]] void afterFailure(const CheckedCall& checked, Findings& out);

  Tally& tally_;
  std::vector<Plan> plans_;  // by function
  std::atomic<bool> kernelMayHaveFaulted_{false}, anyStartFailed_{false}, installationFailed_{false};
  std::array<std::atomic<bool>, 2> handleCreationFailed_{};  // by Api
  ObjectChanges changes_;
  DeepChecker deep_{nameSite_};
  PlanSearches searches_;
  SiteNamer nameSite_;
  AdvisedSites advised_;
  ObjectStore objects_;
  History history_;
  PlanOccupancies planOccupancies_;
};

}  // namespace cudnncheck
