// Plays recorded calls through the pipeline.
#pragma once

#include <map>

#include "checker/pipeline.h"
#include "reports/save/saved_finding.h"

namespace cudnncheck {
class JsonLine;
}

namespace cudnncheck::trace {

/// What is wanted of a trace besides its findings.
struct Extras {
  std::function<void(std::string_view)> log;
  /// Told of each call that has returned.
  std::function<void(const CheckedCall&, const History&)> observer;
  /// Told of each call in which the trace ends.
  std::function<void(const CheckedCall&, const History&)> unfinished;
  /// Given what the option save leaves for each finding, at the end.
  std::function<void(const Finding&, const SavedFiles&)> save;
  bool overview = false;  // for an HTML report
  size_t verdicts = VerdictCache::usualCapacity;
  std::vector<Suppression> suppressions;
};

/// Its methods throw std::runtime_error for records that make no sense.
class Replay final : PipelineHost {
 public:
  explicit Replay(Extras extras);
  ~Replay() override;

  /// A line of a trace. False if it is not JSON.
  bool read(std::string_view line);
  /// The same for calls that come in another form. `readFacts` fills in the call.
  void enter(uint64_t number, const Function& function, const std::function<void(OwnedCall&)>& readFacts,
             const std::function<void(OwnedCall&)>& readOnceBound = {});
  void leave(uint64_t number, const std::function<void(OwnedCall&)>& readFacts);

  [[nodiscard]] bool started() const { return process_ >= 0; }
  Report finish();
  /// After a record that made no sense.
  [[nodiscard]] Report finishEarly() const { return pipeline_.report(); }

 private:
  using Pending = std::map<uint64_t, CheckedCall>;
  struct Reader;

  std::string nameOf(Site site) override;
  Stack framesAt(Site site) override { return sites_[site]; }
  std::string moduleOf(Site site) override;
  Site pathOf(const Call& /*call*/) override { return path_; }
  /// A finding without a path has the frames of its call site, until a stack record says more.
  Stack stackOf(const Finding& finding, const Call* /*call*/) override {
    return sites_[finding.path != 0 ? finding.path : finding.site];
  }
  void onNewFinding(const Finding& finding, const Call* call, size_t place) override;
  void onNewNetwork(const WeightMap& weights) override;
  void writeLog();

  Extras extras_;
  std::unique_ptr<JsonLine> json_;
  int64_t process_ = -1;
  bool hasEnded_ = false;
  Site path_ = 0;                 // of the next call or return
  std::optional<Finding> saved_;  // for which this trace was made
  std::map<Site, Stack> sites_;
  std::map<Site, std::string> siteNames_;
  Tally tally_{};
  Pipeline pipeline_;
  VerdictCache verdicts_;
  Pending pending_;
  Pending::node_type spare_;
  std::multimap<uint64_t, size_t> findingsByCall_;
  std::map<size_t, Excerpt> excerpts_;  // by the finding's place
  std::string logText_;
};

}  // namespace cudnncheck::trace
