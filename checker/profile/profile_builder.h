// Adds up the times of one process's calls. It is told the moments, in seconds since the process's first call.
#pragma once

#include <deque>

#include "checker/profile/plan_history.h"
#include "checker/verdict.h"

namespace cudnncheck {

/// Bounded. Not thread-safe.
class ProfileBuilder {
 public:
  struct Options {
    bool timesAll = false, keepsSpans = false;
  };

  /// What stays the same in the repeats of a call that launches work.
  struct Launch {
    std::shared_ptr<PlanHistory::Shape> shape;
    size_t row = 0;
    uint64_t plan = 0;
    int64_t engine = -1, workspaceBytes = -1;
    bool isSearch = false;
  };

  /// A call whose time on the GPU is being taken.
  struct Sample {
    size_t row = 0;
    uint64_t number = 0;   // among the calls
    bool isDrawn = false;  // at random, so that it stands for calls that are not timed
  };

  /// A profile, and what it takes to name its parts, which needs no lock.
  struct Unnamed {
    Profile profile;
    std::vector<std::pair<PastCall, Site>> examples;  // for each configuration
    std::vector<std::pair<Site, Times>> callers;
    std::vector<Site> planningPaths;
  };

  explicit ProfileBuilder(Options options) : options_(options) {}

  Launch bind(const Call& call, const Verdict& verdict, bool isOfPyTorch, double moment);
  /// Nothing if this call is not to be timed on the GPU.
  std::optional<Sample> sampleOf(const Launch& launch);
  /// How long its quickest call has taken the host; 0 before the first.
  [[nodiscard]] double leastHostSeconds(const Launch& launch) const { return rows_[launch.row].leastHostSeconds; }

  void addLaunch(const Launch& launch, Site path, uint32_t thread, double start, double seconds);
  void addCaptured(const Launch& launch) {
    if (!launch.isSearch) ++rows_[launch.row].shown.capturedCalls;
  }
  void addGpuTime(const Sample& sample, double start, double seconds, bool wasQueued);
  /// For a call that launches nothing. `notes` are given for a plan that it has finalized.
  void addPreparation(const Call& call, const Verdict& verdict, const EngineNotes* notes, double start, double seconds);
  /// The same for a query that was a repeat.
  void addRepeatedQuery(double seconds) { plans_.addQuery(seconds); }

  /// The runs that may have been those of a search were real ones.
  void endTrial();
  [[nodiscard]] Unnamed snapshot() const;

 private:
  struct Row {
    TimedConfiguration shown;
    PastCall example;
    Site path = 0;
    int64_t engine = -1;
    bool wasSearched = false;
    uint64_t attempts = 0, drawnCalls = 0;
    double sampledSeconds = 0, drawnSeconds = 0, leastHostSeconds = 0;

    [[nodiscard]] double gpuSecondsPerCall() const;
  };
  struct Run {
    Launch launch;
    Site path = 0;
    double start = 0, seconds = 0;
  };
  /// How quickly the later calls have followed each other.
  class Pace {
   public:
    void add(uint64_t number, double moment);
    /// 0 if there were too few.
    [[nodiscard]] double secondsPerCall() const;

   private:
    std::array<std::pair<uint64_t, double>, 3> marks_;  // the latest, after those at the last two doublings
  };

  size_t rowOf(const Call& call, const Verdict& verdict, bool isOfPyTorch);
  void addRun(const Run& run);
  void addSpan(size_t name, uint32_t thread, double start, double seconds);
  [[nodiscard]] double steadySeconds() const;
  [[nodiscard]] TimedProcess process(const Profile& profile) const;

  Options options_;
  PlanHistory plans_;
  std::deque<Row> rows_;
  std::unordered_map<uint64_t, size_t> rowsByKey_;
  std::map<std::pair<Site, size_t>, Times> byPathAndRow_;
  std::vector<Run> trialRuns_;
  std::deque<TimedProcess::Span> spans_;
  Pace hostPace_, gpuPace_;
  uint64_t runs_ = 0, draws_ = 0, queuedCalls_ = 0;
  double lastMoment_ = 0;
};

}  // namespace cudnncheck
