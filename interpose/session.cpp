// How a session starts, and the steps of a call.
#include "interpose/session.h"

#include <fmt/format.h>

#include "checker/model/graph/building.h"
#include "interpose/facts/facts.h"
#include "interpose/facts/identity.h"
#include "interpose/frameworks/xla_operation.h"
#include "interpose/hooks/pytorch.h"
#include "reports/suppression_file.h"
#include "reports/text.h"
#include "reports/trace_writer.h"

namespace cudnncheck {
namespace {

std::vector<Suppression> suppressionsOrNone(const std::string& path) try {
  return readSuppressions(path);
} catch (const std::runtime_error& error) {
  printToStderr(noticeText(fmt::format("{}; nothing is suppressed", error.what())));
  return {};
}

bool passToWatcher(const DriverCall& call) {
  Session* session = startedSession();
  return Watcher::notice(session ? session->watcher() : nullptr, call);
}

}  // namespace

Session::Session(const Options& options, const ResultsFolder& resultsFolder, const Job& job)
    : options_(options),
      process_(identifyProcess(job.id)),
      symbolizer_(!options.suppressions.empty()),  // an entry may name any frame
      files_(options, resultsFolder, job,
             {[this] { return withLosses(pipeline_.report()); }, [this] { return withLosses(pipeline_.outline()); }}),
      recorder_(options, process_, symbolizer_),
      pipeline_(*this, files_.tally(),
                {!options.html.empty(), !options.save.empty() || options.verifies(),
                 suppressionsOrNone(options.suppressions)}),
      saved_(options.save, *this, pipeline_),
      fixes_(std::chrono::seconds(options.fixSeconds), options.notes) {
  pipeline_.ledger().setProcess(process_);
  if (options.deep)
    watcher_ = std::make_unique<Watcher>(
        pipeline_.checker().deep(), symbolizer_,
        Watcher::Listener{[this](const Event& event) { observe(event); },
                          [this](const std::string& caveat) { addCaveat(caveat); }, passToWatcher});
  if (const bool timesAll = !options.timeline.empty(); options.profiles())
    profiler_ =
        std::make_unique<Profiler>(ProfileBuilder::Options{timesAll, timesAll || !options.trace.empty()}, symbolizer_);
  if (!options.verifies()) return;
  verifier_ = std::make_unique<verify::Verifier>(
      verify::Verifier::Options{options.verifyAll, listsCalls() || !options.trace.empty(),
                                options.saveData && !options.save.empty()},
      symbolizer_, [this](const Observation& seen, const WrongCall* wrongCall) { observe(seen, wrongCall); });
}

void Session::followInstallation(Binding& library) {
  library.refreshParts();
  if (library.parts() && library.parts()->areSuspect()) installationIsSuspect_ = true;
}

void Session::announce(Binding& library) {
  followInstallation(library);
  const Library described = library.describeLibrary();
  library.announcedTo = this;
  if (!pipeline_.ledger().addLibrary(described)) return;
  files_.update();
  record(trace::library(described));
  for (const std::string& caveat : caveatsOnPyTorch()) addCaveat(caveat);
  if (options_.jaxNames && !isListeningToXla())
    addCaveat("JAX's operations are not named, because NVTX_INJECTION64_PATH gives their names to another tool.");
}

void Session::before(CheckedCall& checked, VerdictCache& verdicts, Binding& library) {
  OwnedCall& call = checked.call;
  if (library.announcedTo.load(std::memory_order_relaxed) != this) announce(library);
  if (installationIsSuspect_.load(std::memory_order_relaxed) && library.parts()) [[unlikely]]
    call.installation = call.hold(library.parts()->factsBefore(*call.function));

  if (!call.function->countedArrays.empty()) gatherSettings(call);
  pipeline_.bind(checked, verdicts);
  const bool finalizesGraphOrPlan = checked.progress.verdict->finalizesGraphOrPlan;
  if (finalizesGraphOrPlan) rememberWhereBuilt(call);
  if (gatherMemoryFacts(call) || finalizesGraphOrPlan) [[unlikely]]
    pipeline_.bind(checked, verdicts);
  if (watcher_ && call.function->launchesWork()) lookBefore(checked, verdicts);

  auto lock = recorder_.lock();
  const Pipeline::Errors errors = pipeline_.enter(checked, [&] {
    if (!lock || call.number != 0) return;
    recorder_.pathOf(checked.findings);
    recorder_.entered(call);
  });
  if (!errors.any) return;
  lock = {};
  if (errors.anyNew) stopIfAsked();
  call.skipped = checked.progress.drewError && options_.onError == OnError::Skip;
}

void Session::after(CheckedCall& checked, Binding& library) {
  const Call& call = checked.call;
  gatherResults(checked, library);
  if (call.function->createsHandle && !call.failed()) describeEnvironment(), fixes_.noteGpu(call.device);
  if (watcher_ && call.function->launchesWork()) watcher_->lookAfter(checked);
  if (call.failed() || !checked.progress.verdict->hasReturned) followInstallation(library);
  if (call.failed()) investigate(checked, library);
  if (profiler_ && call.function->isLtMatmul() && !checked.progress.verdict->hasReturned)
    addCaveat("The profile leaves out cublasLtMatmul, through which most linear layers run.");
  if (const std::string caveat = call.function->isBackend() ? caveatOnUnknown(call) : ""; !caveat.empty())
    addCaveat(caveat);

  auto lock = recorder_.lock();
  const Pipeline::Errors errors = pipeline_.leave(checked, [&, earlier = checked.findings.size()] {
    if (!lock) return;
    recorder_.pathOf(std::span(checked.findings).subspan(earlier));
    recorder_.returned(call);
  });
  lock = {};
  if (watcher_ && call.function->launchesWork()) watcher_->leave(call);
  if (!checked.findings.empty() && !options_.save.empty()) [[unlikely]]
    saved_.complete(call);
  if (errors.anyNew) stopIfAsked();
  if (call.graph && call.function->purpose == Purpose::BackendBuild) keepSearchesCurrent();
  if (call.function->launchesWork() && listsCalls()) keepCountsCurrent();
}

[[gnu::noinline]] void Session::lookBefore(CheckedCall& checked, VerdictCache& verdicts) {
  watcher_->lookBefore(checked);
  if (!checked.call.has(arg::labels)) return;
  pipeline_.bind(checked, verdicts);  // lengths on the device give the extent of CTC labels
  checked.forgetUses();
}

/// So that a crash loses no graph that has no plan.
void Session::keepSearchesCurrent() {
  if (!files_.isOn() || pipeline_.checker().provisionalRevision() == notedSearches_) return;
  const std::lock_guard lock(notingSearches_);
  notedSearches_ = pipeline_.checker().provisionalRevision();
  pipeline_.noteOpenSearches();
  files_.update();
}

void Session::keepCountsCurrent() {
  const auto now = std::chrono::steady_clock::now();
  if (now < nextReport_.load(std::memory_order_relaxed)) return;
  nextReport_ = now + std::chrono::seconds(10);
  if (verifier_) pipeline_.ledger().setCoverage(verifier_->coverage());
  files_.update();
}

/// Nearly every graph is built through a wrapper, so the address that the call returns to would say nothing.
void Session::rememberWhereBuilt(Call& call) {
  const auto caller = moduleAt(call.site);
  call.fromLibrary = !caller || !caller->path.empty();
  call.site = symbolizer_.rememberStack(call.site);
}

void Session::investigate(CheckedCall& checked, Binding& library) {
  OwnedCall& call = checked.call;
  const Checker& checker = pipeline_.checker();
  if (!call.skipped && !call.installation && library.parts() && (!isProbe(call) || failedToLoadPart(call)))
    call.installation =
        call.hold(library.parts()->factsAfterFailure(call, [&] { return library.call("cudnnGetCudartVersion"); }));
  if (!checker.isUnexplained(checked)) return;
  gatherNeededSizes(call, library);
  if (options_.fixSeconds == 0 || (isProbe(call) && (!options_.notes || call.graph)) || !checker.isUnexplained(checked))
    return;
  const auto [remedy, caveat] = fixes_.remedyFor(call);
  call.remedy = call.hold(remedy);
  if (!caveat.empty()) addCaveat(caveat);
}

}  // namespace cudnncheck
