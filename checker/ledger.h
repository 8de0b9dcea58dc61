#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include "checker/model/describe.h"
#include "checker/tally.h"

namespace cudnncheck {

/// Builds one process's report, folding repeats. Thread-safe.
class Ledger {
 public:
  explicit Ledger(Tally& tally) : tally_(tally) {}

  /// Keeps a new mistake, with the stack that `takeStack` gives, and returns true. A repeat is only counted.
  bool add(Finding& finding, const std::function<Stack()>& takeStack, const std::function<Stack(Site)>& framesAt);
  void setStack(size_t finding, const Stack& stack);
  /// Findings that hold only if the process ends now, in place of the earlier ones. A crash leaves no time for them.
  void setProvisional(std::vector<Finding> findings);
  /// These return whether it was news.
  bool addLibrary(const Library& library);
  bool addCaveat(const std::string& caveat);
  /// Keeps the weight map of an RNN that the call uses, and returns it if that was news.
  std::optional<WeightMap> addNetwork(const Call& call, const SiteNamer& nameSite);

  [[nodiscard]] size_t size() const;
  [[nodiscard]] Report report() const;

 private:
  using SiteKey = std::tuple<std::string, std::string, std::vector<std::string>, uint64_t, uint64_t>;
  using CauseKey = std::pair<std::string, uint64_t>;

  bool countRepeat(const Finding& finding, const SiteKey& key);

  mutable std::mutex mutex_;
  Tally& tally_;
  Report report_;
  std::vector<Finding> provisional_;
  std::vector<Rnn> networks_;
  std::map<SiteKey, size_t> bySite_;
  std::map<CauseKey, size_t> byCause_;
};

}  // namespace cudnncheck
