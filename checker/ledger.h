#pragma once

#include <functional>

#include "checker/model/describe.h"
#include "checker/model/locks.h"
#include "checker/repeat_index.h"
#include "checker/tally.h"

namespace cudnncheck {

/// Builds one process's report, folding repeats. Thread-safe.
class Ledger {
 public:
  explicit Ledger(Tally& tally, std::vector<Suppression> suppressions = {});

  /// Whether its whole stack decides if it is a repeat, so that it needs a `path`.
  [[nodiscard]] bool needsPath(const Finding& finding) const;
  /// Counts it if this very call and stack have drawn it before. Here and below, it is marked if it is suppressed.
  bool countRepeat(Finding& finding);
  /// For any other, once it has its stacks. Keeps a new mistake and returns its place, or counts a known one.
  std::optional<size_t> add(Finding& finding);
  /// Suppresses a kept finding, with its repeats, under that name. An empty name undoes that.
  void allow(size_t place, const std::string& name);
  void setProcess(Process process);
  void setCoverage(Coverage coverage);
  /// With the advice that follows from it, in place of the earlier ones.
  void setProfile(std::shared_ptr<const Profile> profile, std::vector<Finding> advice);
  void setExitStatus(int64_t status);
  void setStack(size_t finding, const Stack& stack);
  /// Findings that hold only if the process ends now, in place of the earlier ones. A crash leaves no time for them.
  void setProvisional(std::vector<Finding> findings);
  /// These return whether it was news.
  bool addLibrary(const Library& library);
  bool addCaveat(const std::string& caveat);
  bool addLoss(const std::string& loss);
  bool addToEnvironment(const std::string& fact);
  /// Keeps the weight map of an RNN that the call uses, and returns it if that was news.
  std::optional<WeightMap> addNetwork(const Call& call, const SiteNamer& nameSite);

  /// Of its caveats and losses, to which `add` may add.
  [[nodiscard]] size_t remarkCount() const;
  [[nodiscard]] Finding findingAt(size_t place) const;
  [[nodiscard]] Report report() const;
  /// The same, where the findings that it keeps have only what the summary needs. The provisional ones follow, whole.
  [[nodiscard]] Report outline() const;
  /// The process, its libraries and its environment.
  [[nodiscard]] Report withoutFindings() const;

 private:
  [[nodiscard]] Report reportWith(std::vector<Finding> findings) const;
  [[nodiscard]] std::vector<Finding> withSuppressions(std::vector<Finding> findings) const;
  bool countSame(Finding& finding);
  void sayDropped(const Finding& finding);

  mutable Mutex mutex_;
  Tally& tally_;
  const std::vector<Suppression> suppressions_;
  Report report_;  // without findings
  std::vector<Finding> findings_, provisional_, advice_;
  std::array<size_t, findingKinds> kept_{};
  RepeatIndex index_;
  std::vector<Rnn> networks_;
};

}  // namespace cudnncheck
