#pragma once

#include "checker/model/locks.h"
#include "checker/pipeline.h"
#include "interpose/facts/cupti/watcher.h"
#include "interpose/facts/fix_search.h"
#include "interpose/hooks/binding.h"
#include "interpose/profile/profiler.h"
#include "interpose/recording/recorder.h"
#include "interpose/recording/report_files.h"
#include "interpose/recording/saved_findings.h"
#include "interpose/repeats/repeat_cache.h"
#include "interpose/verify/verifier.h"

namespace cudnncheck {

/// The checking of one process, from its first cuDNN call. Never destroyed: exit handlers call cuDNN too.
class Session final : PipelineHost {
 public:
  Session(const Options& options, const ResultsFolder& resultsFolder, const Job& job);

  /// Null without the option deep.
  [[nodiscard]] Watcher* watcher() { return watcher_.get(); }
  /// Null without the option verify.
  [[nodiscard]] verify::Verifier* verifier() { return verifier_.get(); }
  /// Null without the option profile.
  [[nodiscard]] Profiler* profiler() { return profiler_.get(); }

  /// For a thread that is new.
  RepeatCache newRepeatCache(uint32_t thread, size_t capacity) {
    return {pipeline_, recorder_, thread, {capacity, !options_.html.empty(), options_.deep, verifier() || profiler()}};
  }
  /// Whether a call may be blamed on a part of cuDNN that is missing or out of line, which can change at any time.
  [[nodiscard]] bool suspectsInstallation() const { return installationIsSuspect_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool listsCalls() const { return !options_.html.empty(); }
  /// Now and then, so that a crash loses few of the counts of an HTML report and of the option verify.
  void keepCountsCurrent();
  /// Puts the profile so far into the report and the trace.
  void keepProfileCurrent();

  /// Sets `skipped` if the call must not be forwarded. The cache is the calling thread's. A call that has a number
  /// is already in the log and the trace.
  void before(CheckedCall& checked, VerdictCache& verdicts, Binding& library);
  void after(CheckedCall& checked, Binding& library);

  /// Says, once, what could not be checked.
  void addCaveat(const std::string& caveat);
  /// The same where a finding may have been missed, so that the run must not pass.
  void addLoss(const std::string& loss);
  /// For a call after the checking has stopped. It takes no lock.
  void countUnchecked() { files_.tally().addUnchecked(); }

  /// For the Python package.
  [[nodiscard]] Report outline();
  [[nodiscard]] Finding findingAt(size_t place) { return pipeline_.ledger().findingAt(place); }
  /// The user has seen it, so `run` need not print it again. With a name, it is also suppressed.
  void acknowledge(size_t place, const std::string& allowedBy);

  /// At exit. Returns the exit status that the options ask for, or 0.
  int finish(int programStatus);

 private:
  std::string nameOf(Site site) override { return symbolizer_.positionOf(site); }
  Stack framesAt(Site site) override { return symbolizer_.framesAt(site); }
  std::string moduleOf(Site site) override {
    return moduleAt(symbolizer_.innermostAddressOf(site)).value_or(Module{}).path;
  }
  Site pathOf(const Call& call) override;
  Stack stackOf(const Finding& finding, const Call* call) override;
  void onNewFinding(const Finding& finding, const Call* call, size_t place) override;
  void onNewRemark() override { files_.update(); }
  void onNewNetwork(const WeightMap& weights) override;

  void followInstallation(Binding& library);
  [[gnu::cold]] void announce(Binding& library);
  [[gnu::cold]] void describeEnvironment();
  [[gnu::cold]] void rememberWhereBuilt(Call& call);
  void lookBefore(CheckedCall& checked, VerdictCache& verdicts);
  [[gnu::cold]] void investigate(CheckedCall& checked, Binding& library);
  void keepSearchesCurrent();
  void observe(const Event& event);
  void observe(const Observation& seen, const WrongCall* wrongCall);
  void finishVerifying();
  void record(std::string_view line);
  [[gnu::cold]] void stopIfAsked();
  static Report withLosses(Report report);
  void searchFixesForGraphs(int programStatus);
  void finishChecks(int programStatus);
  void finishInterruptedChecks(int programStatus);
  void summarise();

  std::unique_ptr<Watcher> watcher_;
  std::unique_ptr<verify::Verifier> verifier_;
  std::unique_ptr<Profiler> profiler_;
  std::atomic<bool> installationIsSuspect_{false}, knowsEnvironment_{false}, hasFailed_{false};
  Options options_;
  Process process_;
  Symbolizer symbolizer_;
  ReportFiles files_;
  Recorder recorder_;
  Pipeline pipeline_;
  SavedFindings saved_;
  const WrongCall* wrongCall_ = nullptr;  // for the finding of the observation that is being made
  FixSearch fixes_;
  std::atomic<std::chrono::steady_clock::time_point> nextReport_{};
  Mutex notingSearches_;
  std::atomic<uint64_t> notedSearches_{0};
};

/// This process's session, started if need be.
Session& currentSession();
/// Null before that.
Session* startedSession();

}  // namespace cudnncheck
