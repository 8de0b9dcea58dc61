#include "checker/ledger.h"

#include <fmt/format.h>

namespace cudnncheck {

Ledger::Ledger(Tally& tally, std::vector<Suppression> suppressions)
    : tally_(tally), suppressions_(std::move(suppressions)) {
  report_.suppress(suppressions_);
}

bool Ledger::needsPath(const Finding& finding) const {
  return finding.severity != Severity::Note ||
         std::any_of(suppressions_.begin(), suppressions_.end(),
                     [&](const Suppression& suppression) { return suppression.needsStackOf(finding); });
}

bool Ledger::countSame(Finding& finding) {
  const RepeatIndex::Known* known = index_.findSame(finding);
  if (known && known->place) tally_.addRepeat(*known->place);
  if (known && known->suppression) finding.suppressedBy = known->suppression->name;
  return known != nullptr;
}

bool Ledger::countRepeat(Finding& finding) {
  const std::lock_guard lock(mutex_);
  return countSame(finding);
}

void Ledger::sayDropped(const Finding& finding) {
  (finding.isSerious() ? report_.losses : report_.caveats)
      .insert(fmt::format("Only the first {} different {}s of a process were kept.", mostFindingsOfKind,
                          finding.isSuppressed() ? "suppressed finding" : severityName(finding.severity)));
}

std::optional<size_t> Ledger::add(Finding& finding) {
  const Suppression* suppression = suppressionFor(finding, suppressions_);
  const std::lock_guard lock(mutex_);
  if (countSame(finding)) return std::nullopt;  // another thread was quicker
  if (const auto earlier = index_.findEarlier(finding, suppression)) {
    index_.addSame(finding, {earlier->place, index_.suppressionAt(earlier->place)});
    finding.suppressedBy = findings_[earlier->place].suppressedBy;
    tally_.addRepeat(earlier->place);
    if (earlier->isOneOfManyAlike && finding.isSerious())
      report_.caveats.insert(fmt::format(
          "More than {0} callers drew {1} in {2} with the same values. The first {0} are shown, and the rest counted.",
          RepeatIndex::mostAlike, finding.rule, finding.function));
    return std::nullopt;
  }
  if (suppression) finding.suppressedBy = suppression->name;
  if (kept_[kindOf(finding)] == mostFindingsOfKind) {
    index_.addSame(finding, {std::nullopt, suppression});
    sayDropped(finding);
    return std::nullopt;
  }
  if (!report_.processes.empty() && report_.processes.front().rank >= 0)
    finding.ranks = {report_.processes.front().rank};
  const size_t place = findings_.size();
  findings_.push_back(finding);
  ++kept_[kindOf(finding)];
  index_.add(finding, suppression, place);
  index_.addSame(finding, {place, suppression});
  return place;
}

void Ledger::allow(size_t place, const std::string& name) {
  const std::lock_guard lock(mutex_);
  findings_.at(place).suppressedBy = name;
  if (!name.empty()) report_.suppress(std::array{Suppression{name}});  // which lists it in the summary
}

Finding Ledger::findingAt(size_t place) const {
  const std::lock_guard lock(mutex_);
  Finding finding = findings_.at(place);
  finding.count = tally_.countOf(place);
  return finding;
}

size_t Ledger::remarkCount() const {
  const std::lock_guard lock(mutex_);
  return report_.caveats.size() + report_.losses.size();
}

void Ledger::setProcess(Process process) {
  const std::lock_guard lock(mutex_);
  report_.processes = {std::move(process)};
}

void Ledger::setCoverage(Coverage coverage) {
  const std::lock_guard lock(mutex_);
  report_.verified = std::move(coverage);
}

void Ledger::setExitStatus(int64_t status) {
  const std::lock_guard lock(mutex_);
  for (Process& process : report_.processes) process.exitStatus = status;
}

bool Ledger::addToEnvironment(const std::string& fact) {
  const std::lock_guard lock(mutex_);
  return report_.environment.insert(fact).second;
}

void Ledger::setStack(size_t finding, const Stack& stack) {
  const std::lock_guard lock(mutex_);
  findings_.at(finding).stack = stack;
}

std::vector<Finding> Ledger::withSuppressions(std::vector<Finding> findings) const {
  for (Finding& finding : findings)
    if (const Suppression* suppression = suppressionFor(finding, suppressions_))
      finding.suppressedBy = suppression->name;
  return findings;
}

void Ledger::setProvisional(std::vector<Finding> findings) {
  const std::lock_guard lock(mutex_);
  provisional_ = withSuppressions(std::move(findings));
}

void Ledger::setProfile(std::shared_ptr<const Profile> profile, std::vector<Finding> advice) {
  const std::lock_guard lock(mutex_);
  report_.profile = std::move(profile);
  advice_ = withSuppressions(std::move(advice));
}

bool Ledger::addLibrary(const Library& library) {
  const std::lock_guard lock(mutex_);
  for (Process& process : report_.processes)
    process.libraries.insert(fmt::format("{} {}", library.name, versionName(library.version)));
  return report_.libraries.insert(library).second;
}

bool Ledger::addCaveat(const std::string& caveat) {
  const std::lock_guard lock(mutex_);
  return report_.caveats.insert(caveat).second;
}

bool Ledger::addLoss(const std::string& loss) {
  const std::lock_guard lock(mutex_);
  return report_.losses.insert(loss).second;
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
  map.setAt = nameSite(call[arg::rnnDesc].object->changedAt);  // slow
  lock.lock();
  return report_.networks.emplace_back(std::move(map));
}

Report Ledger::withoutFindings() const {
  const std::lock_guard lock(mutex_);
  return {.libraries = report_.libraries, .processes = report_.processes, .environment = report_.environment};
}

Report Ledger::reportWith(std::vector<Finding> findings) const {
  Report report = report_;
  report.findings = std::move(findings);
  tally_.copyTo(report);
  report.findings.insert(report.findings.end(), provisional_.begin(), provisional_.end());
  report.findings.insert(report.findings.end(), advice_.begin(), advice_.end());
  report.provisionalCount = provisional_.size() + advice_.size();
  return report;
}

Report Ledger::report() const {
  const std::lock_guard lock(mutex_);
  return reportWith(findings_);
}

Report Ledger::outline() const {
  const std::lock_guard lock(mutex_);
  std::vector<Finding> bare(findings_.size());
  for (size_t place = 0; place < bare.size(); ++place) {
    bare[place].severity = findings_[place].severity;
    bare[place].suppressedBy = findings_[place].suppressedBy;
  }
  return reportWith(std::move(bare));
}

}  // namespace cudnncheck
