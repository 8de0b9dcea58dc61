// The graphs for which a plan that runs has been looked for in vain, so far. Thread-safe and bounded.
#pragma once

#include <atomic>
#include <map>
#include <unordered_set>

#include "checker/model/graph/graph.h"
#include "checker/model/locks.h"
#include "checker/model/owned_call.h"

namespace cudnncheck {

struct PlanSearch {
  std::shared_ptr<const Graph> graph;
  std::map<std::string, int64_t> reasons;  // with how often cuDNN gave each
  int64_t version = 0;
  bool programCarriedOn = false;  // it has launched other work since
  bool isOfSavedPlan = false;
  PastCall lastAttempt;
  std::shared_ptr<const Remedy> remedy;

  /// Else it has never had a plan.
  [[nodiscard]] bool hasFailedRun() const { return lastAttempt->function->step == Step::Run; }
};

class PlanSearches {
 public:
  /// After any call that finalizes or reads a descriptor, and has drawn no error.
  void record(const Call& call);
  /// After the first run of a plan that a library has built, and whose failure it may swallow.
  void recordTrial(const Call& call);
  void setRemedy(uint64_t fingerprint, std::shared_ptr<const Remedy> remedy);
  void noteWork() {
    if (awaitsWork_.load(std::memory_order_relaxed)) [[unlikely]]
      markCarriedOn();
  }

  [[nodiscard]] std::vector<PlanSearch> failed() const;
  /// Changes when a graph joins or leaves those, or gets a new reason.
  [[nodiscard]] uint64_t revision() const { return revision_; }

 private:
  struct Progress {
    PlanSearch search;
    // How far along graph, engine, configuration, plan and run. A program that gets what it asks for may want no plan.
    int furthestAccepted = 0, furthestRefused = 0;

    [[nodiscard]] bool hasFailed() const { return furthestRefused > furthestAccepted; }
  };

  void markCarriedOn();
  std::vector<Progress>::iterator progressOf(const Call& call);
  void addReasons(const Call& call, Progress& progress);

  std::atomic<bool> awaitsWork_{false};
  std::atomic<uint64_t> revision_{0};
  mutable Mutex mutex_;
  std::vector<Progress> open_;            // oldest first
  std::unordered_set<uint64_t> planned_;  // by fingerprint: a framework builds a graph anew for each attempt
  std::unordered_set<uint64_t> ran_;
};

}  // namespace cudnncheck
