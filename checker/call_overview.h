// What the HTML report tells of calls that drew no finding: the latest ones, and how often each configuration ran.
#pragma once

#include <mutex>
#include <unordered_map>

#include "checker/model/describe.h"
#include "checker/model/locks.h"
#include "checker/report.h"
#include "checker/verdict.h"

namespace cudnncheck {

/// Each in a line, with no address.
std::vector<std::string> settingsOf(const Call& call);

/// Bounded and thread-safe.
class CallOverview {
 public:
  explicit CallOverview(const SiteNamer& nameSite) : nameSite_(nameSite) {}

  struct Listing {
    PastCall example;  // null for a call that is not listed
    uint64_t configuration = 0;
  };

  /// Once it has returned.
  static Listing listingOf(const Call& call, Verdict& verdict);
  void add(Listing listing);
  /// Oldest first.
  [[nodiscard]] std::vector<CallSummary> latestCalls() const;
  void copyTo(Report& report) const;

 private:
  struct Place {
    uint64_t key = 0;
    size_t configuration = 0;
  };

  const SiteNamer& nameSite_;
  mutable SpinLock lock_;
  size_t listed_ = 0;
  std::array<PastCall, 16> latest_;  // a ring
  std::vector<Configuration> configurations_;
  FlatTable<Place> places_;
  uint64_t unlistedCalls_ = 0;
};

}  // namespace cudnncheck
