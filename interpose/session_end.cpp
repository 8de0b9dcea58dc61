// How a session ends. A signal handler may have called exit from anywhere, so each step may find its lock abandoned.
#include <fmt/format.h>

#include <thread>

#include "checker/rules/graph/graph_findings.h"
#include "interpose/frameworks/libtorch.h"
#include "interpose/hooks/pytorch.h"
#include "interpose/session.h"
#include "reports/results_folder.h"
#include "reports/text.h"
#include "reports/trace_writer.h"

namespace cudnncheck {
namespace {

/// Returns false if it was given up.
template <class Step>
bool attempt(const Step& step) try {
  step();
  return true;
} catch (const LockAbandoned&) {
  return false;
}

}  // namespace

Report Session::withLosses(Report report) {
  if (anyFileIsUnwritten()) report.losses.emplace(unwrittenFileLoss);
  return report;
}

/// Only now is it known that these graphs will never run.
void Session::searchFixesForGraphs(int programStatus) {
  PlanSearches& searches = pipeline_.checker().planSearches();
  for (const PlanSearch& search : options_.fixSeconds == 0 ? std::vector<PlanSearch>() : searches.failed()) {
    if (severityOf(search, programStatus) == Severity::Note && !options_.notes) continue;
    const auto [remedy, caveat] = fixes_.remedyFor(*search.graph, search.version, search.hasFailedRun());
    searches.setRemedy(search.graph->fingerprint, remedy);
    if (!caveat.empty()) addCaveat(caveat);
  }
}

void Session::finishChecks(int programStatus) {
  if (Libtorch::isKnownToBeUnreadable())
    for (const std::string& caveat : caveatsOnPyTorch()) addCaveat(caveat);
  if (watcher_ && !watcher_->drain())
    addCaveat("The option deep did not look for NaNs in the last call, because the GPU had not finished it.");
  finishVerifying();
  keepProfileCurrent();
  searchFixesForGraphs(programStatus);
  // Another thread may be naming the frames of a finding.
  for (int step = 0; step < 10'000 && files_.tally().isDelivering(); ++step)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  const auto lock = recorder_.lock();
  recorder_.line(trace::end(programStatus, pipeline_.checker().planSearches().failed()));
  pipeline_.finish(programStatus);
  recorder_.flush();
}

void Session::finishInterruptedChecks(int programStatus) {
  const std::string caveat = "A call was interrupted and never returned, so the checks at exit were left out.";
  attempt([&] { pipeline_.ledger().setExitStatus(programStatus); });
  attempt([&] { pipeline_.noteOpenSearches(); });
  attempt([&] { pipeline_.ledger().addCaveat(caveat); });
  Report lost;
  files_.tally().addLossesTo(lost);
  for (const std::string& loss : lost.losses) attempt([&] { pipeline_.ledger().addLoss(loss); });
  attempt([&] {
    const auto lock = recorder_.lock();
    for (const std::string& loss : lost.losses) recorder_.line(trace::loss(loss));
    recorder_.flush();
  });
}

int Session::finish(int programStatus) {
  if (checkingHasStopped || !attempt([&] { finishChecks(programStatus); })) finishInterruptedChecks(programStatus);
  if (programStatus != 0 && !options_.notes && !files_.isCollected())
    attempt([&] { printToStderr(lastRefusalText(pipeline_.report(), wantsColour(options_.colour))); });
  summarise();
  return hasFailed_ && !files_.isCollected() ? static_cast<int>(options_.exitCode) : 0;
}

void Session::summarise() {
  attempt([&] { files_.finish(); });
  if (files_.isCollected()) return;
  if (profiler_)
    printToStderr(noticeText("To measure what would be faster, start the program with `cudnncheck run --profile`."));
  const auto print = [&] {
    const Report report = withLosses(pipeline_.report());
    printToStderr(hintText(report, std::string(optionsVariable) + '=') +
                  summaryText(report, wantsColour(options_.colour)));
  };
  if (!attempt(print))
    printToStderr(noticeText(fmt::format("the results are incomplete, because {}", LockAbandoned().what())));
}

}  // namespace cudnncheck
