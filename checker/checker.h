#pragma once

#include <atomic>
#include <vector>

#include "checker/model/describe.h"
#include "checker/model/object_store.h"
#include "checker/rules/catalog.h"
#include "checker/tally.h"

namespace cudnncheck {

/// Follows one process's calls and applies the rules. Each call goes through bind, before and after. Thread-safe.
class Checker {
 public:
  Checker(Tally& tally, SiteNamer nameSite);

  /// For a call that takes a shortcut, in place of the steps below.
  void count(const Function& function, uint32_t thread);
  [[nodiscard]] ObjectStore& objects() { return objects_; }

  /// Looks up the call's objects and derives what its pointers stand for.
  void bind(Call& call);
  /// Needs the facts about the arguments' memory.
  std::vector<Finding> before(Call& call);
  /// Needs the result.
  std::vector<Finding> after(const Call& call);

 private:
  void run(Stage stage, const Call& call, Findings& out) const;
  [[gnu::cold]] void explainFailure(const Call& call, Findings& out) const;
  [[nodiscard]] bool followsFromEarlierError(const Call& call) const;

  Tally& tally_;
  SiteNamer nameSite_;
  ObjectStore objects_;
  std::vector<std::array<std::vector<void (*)(const Call&, Findings&)>, stageCount>> checks_;  // by function
  std::atomic<bool> kernelMayHaveFaulted_{false};
  std::atomic<bool> handleCreationFailed_{false};
};

}  // namespace cudnncheck
