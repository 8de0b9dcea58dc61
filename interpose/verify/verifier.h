// The option verify. Kernels of ours follow each call on its stream, and later calls pick up what they have found.
#pragma once

#include "checker/verify/wrong_call.h"
#include "interpose/device/per_context.h"
#include "interpose/facts/stacks/symbolizer.h"
#include "interpose/verify/configurations.h"
#include "interpose/verify/outcomes.h"
#include "interpose/verify/run_counts.h"

namespace cudnncheck::verify {

/// Thread-safe.
class Verifier {
 public:
  struct Options {
    bool recomputesAll, keepsMagnitudes, keepsWrongCalls;
  };
  using Listener = std::function<void(const Observation&, const WrongCall*)>;  // the second may be null

  /// The listener hears of calls with a bad or a wrong output, in their order, under no lock.
  Verifier(Options options, Symbolizer& symbolizer, Listener listener);

  /// Before a call that is no repeat. Null if it computes nothing.
  std::shared_ptr<const BoundCall> bind(const CheckedCall& checked, const Target& target);
  /// After one.
  void noteResult(const Call& call, Binding& library) { configurations_.noteResult(call, library); }

  /// Before the call is forwarded. Returns the number of its job, or 0 if it has none.
  uint64_t begin(const std::shared_ptr<const BoundCall>& bound);
  /// After it. `call` is null for a repeat.
  void end(uint64_t sequence, bool hasFailed, const Call* call, Binding& library);

  /// A launch takes the host longer than all else that a scan needs. So inside an operation that makes two calls with
  /// no work between them, the scan of the first is put off, to be launched with that of the second.
  static bool hasPostponedScan() { return postponed_ != nullptr; }
  /// When this thread's operation ends.
  void launchPostponed();
  /// The same before that memory is freed or written, if the scan reads it.
  void launchPostponedBefore(uint64_t start, uint64_t bytes);

  /// Waits for the results so far, for as long as they keep coming.
  void drain();
  /// Without the magnitudes, whose names take long to find.
  [[nodiscard]] Coverage coverage();
  /// Those that have come closest to their types' limits.
  [[nodiscard]] std::vector<Magnitudes> magnitudes();

 private:
  enum class State : uint8_t { Begun, Launched, Dropped };

  struct Entry {
    Job job;
    Workplace* workplace = nullptr;
    std::atomic<State> state{State::Begun};
    Site path = 0;
    uint64_t layer = 0, run = 0;
    Direction direction = Direction::Forward;
    bool followsFinding = false;
    std::optional<SecondRun> secondRun;
    std::unique_ptr<WrongCall> wrongCall;
  };

  struct Series {
    uint64_t key = 0;
    Site path = 0;
    Magnitudes magnitudes;  // named after the call, so far
  };

  void skip(const BoundCall& bound, std::string_view why);
  void count(Configuration& configuration, std::string_view whyNotRecomputed);
  Entry* enqueue(const std::shared_ptr<const BoundCall>& bound, Workplace& workplace, Site path);
  void launchPostponedBefore(const BoundCall& bound);
  bool launchWithPostponed(Entry& entry);
  void launch(Entry& entry, bool hasFailed, const std::function<void()>& onceLaunched = nullptr);
  void awaitResult(Entry& entry, const Call& call, Binding& library);
  /// Until `isDone`, or until no result has come for a second.
  template <class IsDone>
  void collectUntil(const IsDone& isDone);
  void collect();
  void collect(Entry& entry);
  void countResult(const Entry& entry, const OutcomeSummary& summary);

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Entry* postponed_ = nullptr;

  Options options_;
  Symbolizer& symbolizer_;
  Listener listener_;
  Configurations configurations_;
  std::atomic<bool> isCollecting_{false}, usesHalf_{false};
  std::atomic<uint64_t> oldest_{1}, next_{1};  // the jobs whose results have not been read
  std::atomic<uint64_t> stalledAt_{0};         // one that nobody waits for again
  Site lastClean_ = 0;                         // of whoever is collecting

  Mutex mutex_;
  PerContext<Workplace> workplaces_;
  Schedule schedule_;
  RunCounts runs_;
  FlatTable<Series> series_;
  uint64_t explainedUntil_ = 0;  // the jobs before it follow a finding
  Coverage coverage_;
  std::array<Entry, mostJobs> entries_;
};

}  // namespace cudnncheck::verify
