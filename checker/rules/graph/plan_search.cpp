// Graphs that end with no plan, or with none that runs.
#include "checker/api/table.h"
#include "checker/rules/failures.h"
#include "checker/rules/graph/graph_findings.h"
#include "checker/rules/pytorch_terms.h"

namespace cudnncheck {

constexpr Rule noPlanFound{
    "no-plan-found", Severity::Note, "No engine would run a graph",
    "Trying engines and failing is normal, and is not reported. This is said once, when the process ends, for a graph "
    "that never got a plan. It is a note if the program went on to other work, or if a shared library built the graph "
    "and the process succeeded. If not, it is a warning, and an error when the process has failed. The limit that it "
    "names is a likely reason, since engines differ between versions and GPUs.",
    "cuDNN developer guide: Graph API; cudnn-frontend: sdpa_support_surface.h; tests/gpu/graph_scenarios.py"};

namespace {

void showReasons(const PlanSearch& search, Findings& out) {
  constexpr size_t mostShown = 6, longestReason = 240;
  std::vector<std::pair<std::string, int64_t>> reasons(search.reasons.begin(), search.reasons.end());
  std::stable_sort(reasons.begin(), reasons.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
  for (const auto& [reason, count] : std::span(reasons).first(std::min(reasons.size(), mostShown)))
    out.detail("cuDNN's reason, {}: {}", count == 1 ? "once" : counted(count, "time"), reason.substr(0, longestReason));
  if (reasons.size() > mostShown)
    out.detail("It gave {}.", counted(static_cast<int64_t>(reasons.size() - mostShown), "other reason"));
}

void reportNoPlan(const PlanSearch& search, Findings& out) {
  if (search.isOfSavedPlan) {
    out.add(noPlanFound, "cuDNN {} refused this saved plan for {}.", versionName(search.version),
            describe(*search.graph))
        .fix(
            "build the plan again here. A saved one serves only the version of cuDNN and the kind of GPU that made "
            "it.");
    return;
  }
  out.add(noPlanFound, "cuDNN {} found no plan for this graph of {}.", versionName(search.version),
          describe(*search.graph))
      .fix("try the heuristics mode FALLBACK too, another layout or data type, or fewer operations in one graph.");
}

void reportFailedRun(const PlanSearch& search, Findings& out) {
  out.add(search.remedy && search.remedy->isFound() ? unsupportedConfiguration : callFailed,
          "cuDNN {} returned {} when it ran this {}, and no other plan has made up for it.",
          versionName(search.version), search.lastAttempt->statusName(), describe(*search.graph))
      .fix("try another engine or a newer cuDNN.");
}

/// A known limit is a likely reason, unless cuDNN has accepted a smaller size or a change that spares those tensors.
void addLikelyReason(const PlanSearch& search, Findings& out) {
  const auto constraint = brokenConstraint(*search.graph);
  if (!constraint || search.isOfSavedPlan || (search.remedy && !search.remedy->limit.empty())) return;
  Finding suspicion;
  for (const int64_t uid : constraint->uids) suspicion.arguments.push_back(uidName(uid));
  if (!fitsRemedy(suspicion, search.remedy.get())) return;
  out.detail("Likely reason: {}", constraint->problem).fix("{}.", constraint->fix);
  for (const std::string& name : suspicion.arguments) out.blameNamed(name);
}

}  // namespace

bool isOfFailedSearch(const Finding& finding) {
  const bool hasNoCall = finding.call == 0 && finding.path == 0 && finding.function == "cudnnBackendExecute";
  return finding.rule == noPlanFound.id ||
         (hasNoCall && (finding.rule == unsupportedConfiguration.id || finding.rule == callFailed.id));
}

Severity severityOf(const PlanSearch& search, std::optional<int> exitStatus) {
  if (!exitStatus || search.programCarriedOn) return Severity::Note;
  if (*exitStatus != 0 || search.hasFailedRun()) return Severity::Error;
  return search.graph->builtByLibrary ? Severity::Note : Severity::Warning;
}

std::vector<Finding> reportFailedSearches(const std::vector<PlanSearch>& searches, std::optional<int> exitStatus,
                                          const SiteNamer& moduleOf) {
  std::vector<Finding> findings;
  for (const PlanSearch& search : searches) {
    const Severity severity = severityOf(search, exitStatus);
    if (search.hasFailedRun() && severity == Severity::Note && !search.remedy) continue;  // its run has drawn a note
    OwnedCall call(*findFunction(search.hasFailedRun() ? "cudnnBackendExecute" : "cudnnBackendFinalize"));
    call.site = search.graph->builtAt != 0 ? search.graph->builtAt : search.lastAttempt->site;
    Findings out(call);
    (search.hasFailedRun() ? reportFailedRun : reportNoPlan)(search, out);
    out.severity(severity);
    const std::string guess = out.all().front().fix;
    addLikelyReason(search, out);
    if (search.remedy) {
      blameEdited(*search.graph, *search.remedy, out);
      addRemedy(out.all().front(), *search.remedy, out.all().front().fix == guess);
    }
    if (moduleOf && moduleOf(call.site).find("libtorch") != std::string::npos)
      out.all().front().fix += " In PyTorch, " + remedyInPyTorch(*search.graph, search.remedy.get());
    showGraph(*search.graph, out);
    showReasons(search, out);
    if (search.programCarriedOn) out.detail("The program went on without it.");
    findings.push_back(std::move(out.all().front()));
  }
  return findings;
}

RuleSet planSearchRules() { return {{&noPlanFound}, {}}; }

}  // namespace cudnncheck
