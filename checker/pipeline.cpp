#include "checker/pipeline.h"

#include "checker/frames.h"
#include "checker/rules/profile/speed_rules.h"

namespace cudnncheck {

Pipeline::Pipeline(PipelineHost& host, Tally& tally, Options options)
    : keepsOverview_(options.keepsOverview),
      host_(host),
      tally_(tally),
      nameSite_([&host](Site site) { return host.nameOf(site); }),
      checker_(tally, nameSite_, options.keepsRecipes),
      ledger_(tally, std::move(options.suppressions)) {}

void Pipeline::addPaths(std::span<Finding> findings, const Call& call) {
  std::optional<Site> path;
  for (Finding& finding : findings) {
    if (!ledger_.needsPath(finding)) continue;
    if (!path) path = host_.pathOf(call);
    finding.path = *path;
  }
}

bool Pipeline::keepIfNew(Finding& finding, const Call* call) {
  std::optional<Tally::Delivery> delivery;
  if (finding.isSerious()) delivery.emplace(tally_);
  finding.stack = host_.stackOf(finding, call);
  for (RelatedStack& related : finding.related) related.stack = host_.framesAt(related.site);
  if (call) {
    finding.call = call->number;
    finding.callsBefore = overview_.latestCalls();
    illustrate(*call, finding);
  }
  const size_t remarks = ledger_.remarkCount();
  const std::optional<size_t> place = ledger_.add(finding);
  if (place) host_.onNewFinding(finding, call, *place);
  if (ledger_.remarkCount() != remarks) host_.onNewRemark();
  return place.has_value();
}

Pipeline::Errors Pipeline::keep(std::span<Finding> findings, const Call* call) {
  Errors errors;
  for (Finding& finding : findings) {
    const bool isNew = !ledger_.countRepeat(finding) && keepIfNew(finding, call);
    const bool counts = finding.severity == Severity::Error && !finding.isSuppressed();
    errors = {errors.any || counts, errors.anyNew || (counts && isNew)};
  }
  return errors;
}

void Pipeline::leaveFirstOfItsKind(CheckedCall& checked) {
  checked.progress.verdict->hasReturned = true;
  if (const auto weights = ledger_.addNetwork(checked.call, nameSite_)) host_.onNewNetwork(*weights);
}

Pipeline::Errors Pipeline::observe(const Event& event) {
  std::vector<Finding> findings = checker_.deep().observe(event);
  return findings.empty() ? Errors{} : keep(findings, nullptr);
}

Pipeline::Errors Pipeline::observe(const Observation& observation) {
  std::vector<Finding> findings =
      results_.observe(observation, [&](Site path) { return layerOf(host_.framesAt(path)); });
  return keep(findings, nullptr);
}

void Pipeline::observe(std::shared_ptr<const Profile> profile) {
  std::vector<Finding> advice = adviceOnPlanning(*profile);
  ledger_.setProfile(std::move(profile), std::move(advice));
}

void Pipeline::noteOpenSearches() {
  std::vector<Finding> findings = checker_.provisional();
  for (Finding& finding : findings) finding.stack = host_.framesAt(finding.site);
  ledger_.setProvisional(std::move(findings));
}

void Pipeline::finish(int exitStatus) {
  ledger_.setExitStatus(exitStatus);
  ledger_.setProvisional({});
  std::vector<Finding> findings = checker_.finish(exitStatus, [&](Site site) { return host_.moduleOf(site); });
  for (Finding& leak : checker_.leaks())
    if (!isFramework(host_.moduleOf(leak.site))) findings.push_back(std::move(leak));
  keep(findings, nullptr);
}

Report Pipeline::report() const {
  Report report = ledger_.report();
  overview_.copyTo(report);
  return report;
}

Report Pipeline::outline() const {
  Report report = ledger_.outline();
  overview_.copyTo(report);
  return report;
}

}  // namespace cudnncheck
