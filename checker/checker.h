#pragma once

#include <atomic>
#include <vector>

#include "checker/deep_checker.h"
#include "checker/model/describe.h"
#include "checker/model/graph/searches.h"
#include "checker/model/history.h"
#include "checker/model/object_store.h"
#include "checker/model/occupancy.h"
#include "checker/rules/catalog.h"
#include "checker/tally.h"

namespace cudnncheck {

/// Whether its failure is an answer that the program expects.
bool isProbe(const Call& call);

/// Follows one process's calls and applies the rules. Each call goes through bind, before and after. Thread-safe.
class Checker {
 public:
  Checker(Tally& tally, SiteNamer nameSite);

  /// For a call that has taken a shortcut and succeeded, in place of the steps below.
  void count(const Function& function, uint32_t thread, Counts pointers = {}) {
    tally_.add(thread, withOneCall(function, pointers));
    if (function.launchesWork()) searches_.noteWork();
  }
  [[nodiscard]] ObjectStore& objects() { return objects_; }
  [[nodiscard]] DeepChecker& deep() { return deep_; }
  [[nodiscard]] History& history() { return history_; }
  [[nodiscard]] PlanOccupancies& planOccupancies() { return planOccupancies_; }

  /// Looks up the call's objects and derives what its pointers stand for.
  void bind(Call& call);
  /// Needs the facts about the arguments' memory.
  std::vector<Finding> before(Call& call);
  /// Whether cuDNN refused it for no cause that is certain yet, so that asking more is worth while.
  [[nodiscard]] bool isUnexplained(const Call& call) const;
  /// Needs the result.
  std::vector<Finding> after(const Call& call);
  /// What `finish` would say of the graphs without a plan, as notes. It changes together with the revision.
  [[nodiscard]] std::vector<Finding> provisional() const;
  [[nodiscard]] uint64_t provisionalRevision() const { return searches_.revision(); }
  /// When the process ends.
  std::vector<Finding> finish(int exitStatus);

 private:
  static Counts withOneCall(const Function& function, Counts counts) {
    counts.calls = 1;
    counts.backendCalls = function.isBackend() ? 1 : 0;
    return counts;
  }

  using CheckFunction = void (*)(const Call&, Findings&);
  struct Plan {
    std::array<std::vector<CheckFunction>, stageCount> checks;
    History::Recording recording = nullptr;
    bool usesDropout = false;
  };

  [[nodiscard]] std::span<const CheckFunction> checksFor(const Call& call, Stage stage) const;
  [[nodiscard]] ObjectRef dropoutOf(const Call& call);
  /// Whether what it is given could not be created, which is already reported.
  [[nodiscard]] bool followsFailedStart(const Call& call) const;
  /// False where the failure only follows from an error that is already reported.
  [[nodiscard]] bool needsExplaining(const Call& call) const;
  void findCause(const Call& call, Stage stage, Findings& out) const;
  [[gnu::cold]] void explainFailure(const Call& call, Findings& out) const;

  Tally& tally_;
  PlanSearches searches_;
  SiteNamer nameSite_;
  DeepChecker deep_{nameSite_};
  ObjectStore objects_;
  History history_;
  PlanOccupancies planOccupancies_;
  AdvisedSites advised_{};
  std::vector<Plan> plans_;  // by function
  std::atomic<bool> kernelMayHaveFaulted_{false}, installationFailed_{false};
  std::array<std::atomic<bool>, 2> handleCreationFailed_{};  // by Api
};

}  // namespace cudnncheck
