#include "reports/save/saved_finding.h"

#include <fmt/format.h>

#include <sstream>

#include "checker/rules/graph/graph_findings.h"
#include "reports/extract/program.h"
#include "reports/trace_writer.h"

namespace cudnncheck::trace {
namespace {

/// In the order in which they must be made.
std::vector<PastCall> forwardPassesOf(const Call& call, const History& history) {
  std::vector<PastCall> passes;
  for (const Name name : {arg::savedMean, arg::savedInvVariance})
    if (call.has(name)) passes.push_back(history.normCall(call, name));
  for (const Name name : {arg::reserveSpace, arg::y}) {
    const Trail trail = call.has(name) ? history.trail(call[name]) : Trail{};
    if (std::find(passes.begin(), passes.end(), trail.forward) != passes.end()) continue;
    passes.push_back(trail.forward);
    if (call.function->pass == Pass::BackwardWeights) passes.push_back(trail.backwardData);
  }
  return passes;
}

/// Some may be null.
std::vector<PastCall> earlierCallsFor(const Finding& finding, const Call& call, const History& history) {
  std::vector<PastCall> calls;
  if (finding.rule == "space-too-small")
    for (const Param& size : call.params())
      if (size.query) calls.push_back(history.queryThatGave(size, call[size].size()));
  if (finding.rule == "algorithm-chosen-elsewhere")
    calls.push_back(history.algorithmSearch(call, convolutionKey(call)).call);
  if (finding.rule == "rnn-weights-stale")
    for (const WeightQuery& query : history.weightQueries())
      if (query.descriptor == finding.cause) calls.push_back(query.example);
  if (call.function->purpose == Purpose::Compute && call.function->isBackward())
    for (PastCall& pass : forwardPassesOf(call, history)) calls.push_back(std::move(pass));
  return calls;
}

}  // namespace

Excerpt excerptFor(const Finding& finding, const Call* call, Checker& checker) {
  Excerpt excerpt(&checker.objects());
  if (call) {
    for (const PastCall& earlier : earlierCallsFor(finding, *call, checker.history()))
      if (earlier) excerpt.add(*earlier);
    excerpt.addEntry(*call);
  } else if (const PastCall late = checker.deep().lateCallOf(finding)) {
    excerpt.add(*late);
  } else if (isOfFailedSearch(finding)) {
    for (const PlanSearch& search : checker.planSearches().failed())
      if (search.graph->builtAt == finding.site && excerpt.lines().empty()) excerpt.add(*search.lastAttempt);
  }
  return excerpt;
}

SavedFiles savedFiles(Finding finding, size_t place, const Excerpt& excerpt, const Report& report,
                      const std::function<Stack(Site)>& framesAt, const WrongCall* wrong) {
  const bool isOfSearch = isOfFailedSearch(finding);
  Process process = report.processes.front();
  process.worldSize = 0;  // the ranks that have no finding leave no file, and are not to be missed
  finding.call = isOfSearch ? 0 : excerpt.lastNumber();
  finding.count = 1;
  SavedFiles files{fmt::format("{}-{}-{}", finding.rule, fileStemOf(process), place + 1), header(process, &finding)};
  for (const Library& used : report.libraries) files.trace += library(used);
  for (const std::string& fact : report.environment) files.trace += environment(fact);
  for (const Site used : excerpt.sites()) files.trace += site(used, framesAt(used));
  files.trace += excerpt.lines();
  try {
    std::istringstream input(files.trace);
    files.program = extract::programFor(finding, input, files.stem, wrong);
  } catch (const extract::CannotRebuild& refusal) {
    files.whyNoProgram = refusal.what();
  }
  return files;
}

}  // namespace cudnncheck::trace
