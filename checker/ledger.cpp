#include "checker/ledger.h"

#include <fmt/format.h>

namespace cudnncheck {

bool Ledger::countRepeat(const Finding& finding, const SiteKey& key) {
  if (const auto known = bySite_.find(key); known != bySite_.end()) {
    tally_.addRepeat(known->second);
    return true;
  }
  if (const auto known = byCause_.find({finding.rule, finding.cause}); known != byCause_.end()) {
    tally_.addRepeat(known->second);
    bySite_.emplace(key, known->second);  // the same path through the program, next time with a new buffer
    return true;
  }
  if (report_.findings.size() < maxFindings) return false;
  report_.caveats.insert(fmt::format("Only the first {} different findings were kept.", maxFindings));
  return true;
}

bool Ledger::add(Finding& finding, const std::function<Stack()>& takeStack,
                 const std::function<Stack(Site)>& framesAt) {
  const SiteKey key{finding.rule, finding.function, finding.arguments, finding.site, finding.planSite};
  std::unique_lock lock(mutex_);
  if (countRepeat(finding, key)) return false;
  lock.unlock();
  finding.stack = takeStack();  // slow, and takes the loader's lock
  for (RelatedStack& related : finding.related) related.stack = framesAt(related.site);
  lock.lock();
  if (countRepeat(finding, key)) return false;
  bySite_.emplace(key, report_.findings.size());
  if (finding.cause != 0) byCause_.emplace(CauseKey{finding.rule, finding.cause}, report_.findings.size());
  report_.findings.push_back(finding);
  return true;
}

void Ledger::setStack(size_t finding, const Stack& stack) {
  const std::lock_guard lock(mutex_);
  report_.findings.at(finding).stack = stack;
}

void Ledger::setProvisional(std::vector<Finding> findings) {
  const std::lock_guard lock(mutex_);
  provisional_ = std::move(findings);
}

bool Ledger::addLibrary(const Library& library) {
  const std::lock_guard lock(mutex_);
  return report_.libraries.insert(library).second;
}

bool Ledger::addCaveat(const std::string& caveat) {
  const std::lock_guard lock(mutex_);
  return report_.caveats.insert(caveat).second;
}

std::optional<WeightMap> Ledger::addNetwork(const Call& call, const SiteNamer& nameSite) {
  constexpr size_t mostNetworks = 100;
  const auto rnn = call.function->runsNetwork ? rnnOf(call) : std::nullopt;
  if (!rnn) return std::nullopt;
  std::unique_lock lock(mutex_);
  const auto isSame = [&](const Rnn& known) { return known.cell == rnn->cell && haveSameWeights(known, *rnn); };
  if (networks_.size() > mostNetworks || std::any_of(networks_.begin(), networks_.end(), isSame)) return std::nullopt;
  networks_.push_back(*rnn);
  if (networks_.size() > mostNetworks) {
    report_.caveats.insert(fmt::format("Only the weights of the first {} different RNNs were mapped.", mostNetworks));
    return std::nullopt;
  }
  lock.unlock();
  WeightMap map = mapWeights(*rnn);
  map.setAt = nameSite(call["rnnDesc"].object->setAt);  // takes the loader's lock
  lock.lock();
  return report_.networks.emplace_back(std::move(map));
}

size_t Ledger::size() const {
  const std::lock_guard lock(mutex_);
  return report_.findings.size();
}

Report Ledger::report() const {
  const std::lock_guard lock(mutex_);
  Report report = report_;
  tally_.copyTo(report);
  report.findings.insert(report.findings.end(), provisional_.begin(), provisional_.end());
  return report;
}

}  // namespace cudnncheck
