#include "interpose/session.h"

#include <csignal>
#include <cstdlib>

#include "interpose/facts.h"
#include "reports/text.h"

namespace cudnncheck {

Session::Session(const Options& options, const std::string& resultsFolder)
    : options_(options),
      nameSite_([this](Site site) { return positionText(symbolizer_.framesAt(site).front()); }),
      files_(options.json, resultsFolder),
      recorder_(options, symbolizer_, nameSite_),
      checker_(files_.tally(), nameSite_),
      ledger_(files_.tally()) {}

void Session::announce(Binding& library) {
  const Library described = library.describeLibrary();
  library.announcedTo = this;
  if (!ledger_.addLibrary(described)) return;
  files_.save(ledger_, false);
  const auto lock = recorder_.lock();
  recorder_.library(described);
}

void Session::addCaveat(const std::string& caveat) {
  if (!ledger_.addCaveat(caveat)) return;
  files_.save(ledger_, false);
  const auto lock = recorder_.lock();
  recorder_.caveat(caveat);
}

void Session::before(Call& call, Binding& library) {
  if (library.announcedTo.load(std::memory_order_relaxed) != this) announce(library);
  call.version = library.version();
  checker_.bind(call);
  gatherArgumentFacts(call);
  check(call, &Recorder::entered, [&] { return checker_.before(call); });
  call.skipped = call.drewError && options_.onError == OnError::Skip;
}

void Session::after(Call& call, Binding& library) {
  gatherResults(call, library);
  check(call, &Recorder::returned, [&] { return checker_.after(call); });
}

template <class Record, class Step>
void Session::check(Call& call, Record record, const Step& step) {
  std::unique_lock<std::mutex> lock;
  if (recorder_.isOn()) [[unlikely]] {
    lock = recorder_.lock();
    (recorder_.*record)(call);
  }
  std::vector<Finding> findings = step();
  if (findings.empty() || !publish(call, findings)) return;
  lock = {};
  stopIfAsked();
}

bool Session::publish(const Call& call, std::vector<Finding>& findings) {
  bool newError = false;
  for (Finding& finding : findings) {
    if (!ledger_.add(finding, [&] { return symbolizer_.stackFrom(call.site); })) continue;
    recorder_.stack(call, finding.stack);
    files_.save(ledger_, false);
    if (finding.severity != Severity::Note || options_.notes)
      printToStderr(findingText(finding, wantsColour(options_.colour)));
    newError |= finding.severity == Severity::Error;
  }
  return newError;
}

void Session::stopIfAsked() {
  if (options_.onError == OnError::Trap) std::raise(SIGTRAP);
  if (options_.onError != OnError::Abort) return;
  finish();
  std::abort();
}

int Session::finish() {
  files_.save(ledger_, true);
  if (files_.isCollected()) return 0;
  const Report report = ledger_.report();
  printToStderr(summaryText(report, wantsColour(options_.colour)));
  return report.count(Severity::Error) == 0 ? 0 : options_.exitCode;
}

}  // namespace cudnncheck
