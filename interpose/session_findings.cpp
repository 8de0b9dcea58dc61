// What a session does with its findings: it keeps, prints and saves them.
#include <csignal>
#include <cstdlib>

#include "checker/rules/failures.h"
#include "interpose/facts/identity.h"
#include "interpose/session.h"
#include "interpose/system/held_exceptions.h"
#include "reports/text.h"
#include "reports/trace_writer.h"

namespace cudnncheck {

void Session::observe(const Event& event) {
  auto lock = recorder_.lock();
  recorder_.event(event);
  const Pipeline::Errors errors = pipeline_.observe(event);
  lock = {};
  if (errors.anyNew) stopIfAsked();
}

void Session::observe(const Observation& seen, const WrongCall* wrongCall) {
  auto lock = recorder_.lock();
  recorder_.observation(seen);
  wrongCall_ = wrongCall;
  const Pipeline::Errors errors = pipeline_.observe(seen);
  lock = {};
  if (errors.anyNew) stopIfAsked();
}

void Session::finishVerifying() {
  if (!verifier_) return;
  verifier_->drain();
  Coverage covered = verifier_->coverage();
  covered.magnitudes = verifier_->magnitudes();
  pipeline_.ledger().setCoverage(covered);
  record(trace::coverage(covered));
}

void Session::keepProfileCurrent() {
  if (!profiler_) return;
  const auto profile = profiler_->snapshot(process_);
  const HeldExceptions held;
  if (recorder_.isOn()) record(trace::profile(*profile));
  pipeline_.observe(profile);
  files_.update();
}

Report Session::outline() {
  if (verifier_) verifier_->drain();
  if (watcher_) watcher_->drain();
  return withLosses(pipeline_.ledger().outline());
}

void Session::record(std::string_view line) {
  const auto lock = recorder_.lock();
  recorder_.line(line);
}

void Session::describeEnvironment() {
  if (knowsEnvironment_.exchange(true) || (!files_.isOn() && !recorder_.isOn() && options_.save.empty())) return;
  for (const std::string& fact : describeMachine()) {
    pipeline_.ledger().addToEnvironment(fact);
    record(trace::environment(fact));
  }
  files_.update();
}

void Session::addCaveat(const std::string& caveat) {
  if (!pipeline_.ledger().addCaveat(caveat)) return;
  files_.update();
  record(trace::caveat(caveat));
}

void Session::addLoss(const std::string& loss) {
  if (!pipeline_.ledger().addLoss(loss)) return;
  files_.update();
  record(trace::loss(loss));
}

Site Session::pathOf(const Call& call) {
  if (Symbolizer::isWholeStack(call.site)) return 0;
  if (const Site path = symbolizer_.rememberPath(call.site); Symbolizer::isWholeStack(path)) return path;
  const std::string caveat =
      "So many different stacks drew findings that the later ones were folded by their call site alone.";
  if (pipeline_.ledger().addCaveat(caveat)) {
    files_.update();
    recorder_.line(trace::caveat(caveat));
  }
  return 0;
}

Stack Session::stackOf(const Finding& finding, const Call* call) {
  // Reading a framework's symbols takes long, and is not worth it for a note that is only counted.
  const bool isShown = finding.severity != Severity::Note || options_.notes || isRefusedQuery(finding) ||
                       files_.isOn() || recorder_.isOn() || !options_.suppressions.empty();
  if (!isShown) return {};
  if (finding.path != 0) return symbolizer_.framesAt(finding.path);
  return call ? symbolizer_.stackFrom(call->site) : symbolizer_.framesAt(finding.site);
}

void Session::onNewFinding(const Finding& finding, const Call* call, size_t place) {
  const bool isPrinted = finding.isPrinted(options_.notes);
  if (options_.failsFor(finding)) hasFailed_ = true;
  files_.add(finding, place);  // first, since stderr may block
  if (call && finding.path == 0) recorder_.line(trace::stack(*call, finding.stack));
  if (isPrinted) printToStderr(findingText(finding, wantsColour(options_.colour)));
  recorder_.flush();
  if (!isPrinted || options_.save.empty()) return;
  const std::string where = options_.saveData && finding.rule == "wrong-result"
                                ? saved_.addWithData(finding, wrongCall_, place)
                                : saved_.add(finding, call, place);
  if (!where.empty()) printToStderr(noticeText(where));
}

void Session::acknowledge(size_t place, const std::string& allowedBy) {
  pipeline_.ledger().allow(place, allowedBy);
  files_.replace(findingAt(place), place);
  files_.update();
  hasFailed_ = options_.failsFor(outline());
}

void Session::onNewNetwork(const WeightMap& /*weights*/) { files_.update(); }

void Session::stopIfAsked() {
  if (options_.onError == OnError::Trap) std::raise(SIGTRAP);
  if (options_.onError != OnError::Abort) return;
  if (verifier_) pipeline_.ledger().setCoverage(verifier_->coverage());
  summarise();
  std::abort();
}

}  // namespace cudnncheck
