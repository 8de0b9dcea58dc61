// The one way from a call to its findings, in a live process and in a replay alike.
#pragma once

#include "checker/call_overview.h"
#include "checker/checker.h"
#include "checker/ledger.h"
#include "checker/verify/result_checker.h"

namespace cudnncheck {

/// What differs between the two: where stacks come from, and what becomes of news.
class PipelineHost {
 public:
  virtual ~PipelineHost() = default;

  /// "file.cpp:12".
  virtual std::string nameOf(Site site) = 0;
  virtual Stack framesAt(Site site) = 0;
  /// The path of the shared library of its innermost frame, without the cost of naming that.
  virtual std::string moduleOf(Site site) = 0;
  /// A site that stands for the call's whole stack, or 0 if there is none. Asked before the call's record is made.
  virtual Site pathOf(const Call& call) = 0;
  /// `call` is null, here and below, for a finding that no call drew.
  virtual Stack stackOf(const Finding& finding, const Call* call) = 0;
  /// A finding that is no repeat, with its place in the report.
  virtual void onNewFinding(const Finding& finding, const Call* call, size_t place) = 0;
  /// A finding that was not kept has left a caveat or a loss.
  virtual void onNewRemark() {}
  virtual void onNewNetwork(const WeightMap& weights) = 0;
};

/// Thread-safe. A call goes through `bind`, `enter` and `leave`.
class Pipeline {
 public:
  struct Options {
    bool keepsOverview = false;  // for an HTML report
    bool keepsRecipes = false;   // for the option save
    std::vector<Suppression> suppressions;
  };

  /// Of the errors that are not suppressed.
  struct Errors {
    bool any = false, anyNew = false;
  };

  Pipeline(PipelineHost& host, Tally& tally, Options options);

  void bind(CheckedCall& checked, VerdictCache& cache) { checker_.bind(checked, cache); }

  /// Before the call is forwarded. `record` puts it into the trace: after its path, and before its findings are told.
  template <class Record>
  Errors enter(CheckedCall& checked, const Record& record) {
    checker_.before(checked);
    return conclude(checked.findings, checked.call, record);
  }

  /// Once it has returned.
  template <class Record>
  Errors leave(CheckedCall& checked, const Record& record) {
    const size_t earlier = checked.findings.size();
    checker_.after(checked);
    const Errors errors = conclude(std::span(checked.findings).subspan(earlier), checked.call, record);
    Verdict& verdict = *checked.progress.verdict;
    if (keepsOverview_) overview_.add(CallOverview::listingOf(checked.call, verdict));
    if (!verdict.hasReturned) [[unlikely]]
      leaveFirstOfItsKind(checked);
    return errors;
  }

  /// Tells the overview of a repeat.
  void listAgain(const CallOverview::Listing& listing) { overview_.add(listing); }

  Errors observe(const Event& event);
  Errors observe(const Observation& observation);
  void observe(std::shared_ptr<const Profile> profile);
  /// Puts the graphs that have no plan so far into the report, as notes. A crash leaves no time for that.
  void noteOpenSearches();
  /// The process ends in good order.
  void finish(int exitStatus);

  [[nodiscard]] Report report() const;
  [[nodiscard]] Report outline() const;
  [[nodiscard]] Checker& checker() { return checker_; }
  [[nodiscard]] Ledger& ledger() { return ledger_; }
  [[nodiscard]] const SiteNamer& siteNamer() const { return nameSite_; }

 private:
  template <class Record>
  Errors conclude(std::span<Finding> findings, const Call& call, const Record& record) {
    if (!findings.empty()) addPaths(findings, call);
    record();
    return findings.empty() ? Errors{} : keep(findings, &call);
  }
  [[gnu::cold]] void addPaths(std::span<Finding> findings, const Call& call);
  /// Returns whether it is a new mistake.
  bool keepIfNew(Finding& finding, const Call* call);
  [[gnu::cold]] Errors keep(std::span<Finding> findings, const Call* call);
  [[gnu::cold]] void leaveFirstOfItsKind(CheckedCall& checked);

  bool keepsOverview_;
  PipelineHost& host_;
  Tally& tally_;
  SiteNamer nameSite_;
  Checker checker_;
  ResultChecker results_;
  Ledger ledger_;
  CallOverview overview_{nameSite_};
};

}  // namespace cudnncheck
