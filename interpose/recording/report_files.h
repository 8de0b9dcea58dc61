#pragma once

#include <functional>

#include "checker/model/locks.h"
#include "interpose/facts/job.h"
#include "interpose/recording/results_files.h"
#include "reports/json.h"
#include "reports/options.h"

namespace cudnncheck {

/// Keeps this process's report on disk as it grows: for the options that name a report, and for `cudnncheck run`.
/// Thread-safe.
class ReportFiles {
 public:
  /// As `Ledger` has them.
  struct Source {
    std::function<Report()> report, outline;
  };

  ReportFiles(const Options& options, const ResultsFolder& resultsFolder, const Job& job, Source source);

  [[nodiscard]] Tally& tally() { return isCollected() ? *results_.tally() : ownTally_; }
  /// Whether `cudnncheck run` will print the summary and choose the exit status.
  [[nodiscard]] bool isCollected() const { return results_.tally() != nullptr; }
  [[nodiscard]] bool isOn() const { return hasReports() || !suppressionsPath_.empty() || isCollected(); }

  void add(const Finding& finding, size_t place);
  /// For one that the user has been shown after all, or has allowed.
  void replace(const Finding& finding, size_t place);
  /// After anything else has changed.
  void update();
  /// A pipe or a terminal cannot be rewritten, so it gets only this one.
  void finish();

 private:
  enum class Extent : uint8_t { JsonAlone, Files, FilesAndPipes };

  [[nodiscard]] bool hasReports() const { return json_ || html_ || sarif_ || timeline_; }
  [[nodiscard]] Report marked(Report report) const;
  void rewrite(Extent extent);

  Source source_;
  std::string job_, suppressionsPath_, workingFolder_;
  Mutex mutex_;
  ResultsFiles results_;
  std::unique_ptr<OutputFile> json_, html_, sarif_, timeline_;
  GrowingJson growingJson_;
  std::array<size_t, findingKinds> added_{}, addedAtRewrite_{};
  size_t rewritten_ = 0;  // findings in the JSON report when it was last written whole
  bool hasFinished_ = false;
  Tally ownTally_{};
};

}  // namespace cudnncheck
