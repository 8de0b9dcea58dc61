#include "runner/compare_installations.h"

#include <fmt/format.h>

#include "checker/profile/work.h"
#include "reports/profile/rerun_messages.h"
#include "runner/checked_run.h"
#include "runner/commands.h"
#include "runner/reruns.h"
#include "runner/traces.h"
#include "worker/rerun/protocol.h"

namespace cudnncheck {
namespace {

namespace fs = std::filesystem;

fs::path libraryOf(const std::string& typed) {
  std::error_code absent;
  if (fs::is_regular_file(typed, absent)) return fs::absolute(typed);
  for (const char* inside : {".", "lib", "lib64", "cudnn/lib", "nvidia/cudnn/lib"})
    if (const fs::path path = fs::path(typed) / inside / "libcudnn.so.9"; fs::exists(path, absent))
      return fs::absolute(path).lexically_normal();
  throw UsageError(fmt::format(
      "{} is no libcudnn.so.9, and no folder that has one in itself, lib, lib64, cudnn/lib or nvidia/cudnn/lib",
      typed));
}

struct Recorded {
  std::vector<Subject> subjects;
  std::vector<RerunRequest> requests;
};

/// A graph that never ran is among them too, since the other installation may have a plan for it.
Recorded configurationsIn(const std::vector<fs::path>& traces, Comparison& comparison) {
  constexpr size_t most = Report::mostConfigurations, leftOut = most;
  Recorded found;
  std::map<uint64_t, std::pair<size_t, bool>> known;  // each one's place, and whether it has run
  const auto observe = [&](const CheckedCall& checked, const History& /*history*/) {
    const Call& call = checked.call;
    const bool runs = call.function->purpose == Purpose::Compute || call.function->step == Step::Run;
    if (runs ? call.function->api != Api::Cudnn : !call.graph || call.function->step != Step::Finalize) return;
    const auto [entry, isNew] = known.try_emplace(
        call.graph ? call.graph->fingerprint : checked.progress.verdict->configuration, found.requests.size(), runs);
    auto& [place, hasRun] = entry->second;
    if (!isNew) {
      if (runs && !std::exchange(hasRun, true) && place != leftOut) describeForRerun(call, found.requests[place]);
      return;
    }
    const std::string_view whyNot = checked.progress.drewError ? "its arguments drew an error"
                                    : place == most            ? "there were more than 5,000"
                                                               : whyNoRerun(call);
    if (!whyNot.empty()) return place = leftOut, void(++comparison.notCompared[std::string(whyNot)]);
    found.subjects.push_back({fmt::format("{}, {}", operationOf(call), shapeTextOf(call)), settingsOf(call)});
    describeForRerun(call, found.requests.emplace_back());
  };
  const Report report = checkTraces(traces, {.observer = observe});
  comparison.remarks.assign(report.losses.begin(), report.losses.end());
  return found;
}

struct Side {
  std::string name;  // "before"
  fs::path library;
  std::vector<Rerun> reruns;
};

/// Returns what it is, in words.
std::string checkResults(Side& side, std::span<const RerunRequest> requests, Comparison& comparison) try {
  const CheckedRun run;
  Reruns done = runAgain({.task = rerun::checkTask,
                          .cudnn = side.library,
                          .title = "Checking the results " + side.name,
                          .variables = run.variables({.verifyAll = true, .fixSeconds = 0})},
                         requests);
  side.reruns = std::move(done.answers);
  const Report report = run.results();
  for (const Finding& finding : report.findings)
    if (finding.rule == "versions-mixed") throw std::runtime_error(finding.message);
  for (const auto& [reason, count] : report.verified.value_or(Coverage{}).otherConfigurations)
    comparison.remarks.push_back(fmt::format("The reference did not recompute {} {}: {}.",
                                             counted(static_cast<int64_t>(count), "configuration"), side.name, reason));
  return fmt::format("{} ({})", done.where, side.library.string());
} catch (const std::runtime_error& obstacle) {
  throw UsageError(fmt::format("cannot run calls with {}: {}", side.library.string(), obstacle.what()));
}

/// Keeps the shortest time that each has had.
void takeTimes(Side& side, const std::vector<size_t>& places, std::span<const RerunRequest> all) {
  std::vector<RerunRequest> requests;
  for (const size_t place : places) requests.push_back(all[place]);
  const Reruns done =
      runAgain({.task = rerun::timeTask, .cudnn = side.library, .title = "Taking the times " + side.name}, requests);
  for (size_t index = 0; const Rerun& timed : done.answers) {
    Rerun& own = side.reruns[places[index++]];
    if (timed.status != Rerun::Status::Ran)
      own.status = timed.status, own.why = timed.why;
    else if (own.timing.seconds == 0 || timed.timing.seconds < own.timing.seconds)
      own.timing = timed.timing;
  }
}

}  // namespace

void compareInstallations(const std::vector<fs::path>& traces, const std::string& before, const std::string& after,
                          Comparison& comparison) {
  Side old{"before", libraryOf(before)}, now{"after", libraryOf(after)};
  const auto [subjects, requests] = configurationsIn(traces, comparison);
  comparison.before = checkResults(old, requests, comparison);
  comparison.after = checkResults(now, requests, comparison);
  // Times that seem to differ are taken again, in turns, since other work may have had the GPU.
  constexpr int mostRounds = 3;
  for (int round = 0; round < mostRounds; ++round) {
    std::vector<size_t> places;
    for (size_t place = 0; place < requests.size(); ++place) {
      const Rerun &first = old.reruns[place], &second = now.reruns[place];
      const auto [least, most] = std::minmax(first.timing.seconds, second.timing.seconds);
      if (first.status == Rerun::Status::Ran && second.status == first.status &&
          (round == 0 || comparison.isSlower(most, least)))
        places.push_back(place);
    }
    if (places.empty()) break;
    for (Side* side : {&old, &now}) takeTimes(*side, places, requests);
  }
  for (size_t place = 0; place < subjects.size(); ++place)
    comparison.add(subjects[place], old.reruns[place], now.reruns[place]);
}

}  // namespace cudnncheck
