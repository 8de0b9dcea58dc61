#include "runner/measured_advice.h"

#include <fmt/format.h>

#include "checker/model/describe.h"
#include "checker/rules/profile/speed_rules.h"
#include "reports/typed_words.h"
#include "runner/commands.h"
#include "runner/cudnn_copies.h"
#include "runner/reruns.h"
#include "worker/rerun/protocol.h"

namespace cudnncheck {
namespace {

/// The places of the configurations, the costliest first.
std::vector<size_t> worthMeasuring(const Profile& profile) {
  constexpr double leastShare = 0.001;
  const double least = leastShare * profile.total().gpuSeconds;
  std::vector<size_t> places;
  for (size_t place = 0; place < profile.configurations.size(); ++place)
    if (const TimedConfiguration& row = profile.configurations[place]; row.request && row.times.gpuSeconds > least)
      places.push_back(place);
  return places;
}

/// Returns the advice. The report gets a caveat if much was left out.
std::vector<Finding> measure(const RerunJob& job, std::string_view what, Report& report) {
  const Profile& profile = *report.profile;
  const std::vector<size_t> places = worthMeasuring(profile);
  std::vector<RerunRequest> requests;
  for (const size_t place : places) requests.push_back(*profile.configurations[place].request);
  const std::vector<Rerun> answers =
      requests.empty() || job.limit.count() <= 0 ? std::vector<Rerun>() : runAgain(job, requests).answers;
  std::map<size_t, Rerun> reruns;
  std::string whyNotAll = "The others are small, or cannot be run by themselves.";
  double timedSeconds = 0;
  for (size_t index = 0; index < answers.size(); ++index) {
    if (answers[index].status != Rerun::Status::Ran) {
      whyNotAll = fmt::format("For one of the others, {}.", answers[index].why);
      continue;
    }
    reruns[places[index]] = answers[index];
    timedSeconds += profile.configurations[places[index]].times.gpuSeconds;
  }
  const double share = reruns.empty() ? 0 : timedSeconds / profile.total().gpuSeconds;
  if (answers.size() < requests.size()) whyNotAll = "The time ran out, which the option profile_seconds sets.";
  if (constexpr double nearlyAll = 0.98; share < nearlyAll)
    report.caveats.insert(fmt::format("{} were timed for {} of {}, which took {} of the GPU's time. {}", what,
                                      reruns.size(), counted(std::ssize(profile.configurations), "configuration"),
                                      percentText(share), whyNotAll));
  return adviceOnAlternatives(profile, reruns);
}

/// A trace may have come from anyone, so a library is not loaded merely because it names one.
void requireInstalled(const std::string& library) {
  holdBackSignals();
  std::error_code absent;
  for (const CudnnCopy& copy : findCudnnCopies(timeLimit("")))
    if (std::filesystem::equivalent(copy.path, library, absent)) return;
  throw std::runtime_error(
      fmt::format("the recorded cuDNN, {}, is not on the library path or among the packages of python3", library));
}

}  // namespace

void addMeasuredAdvice(const Options& options, Source source, Report& report) try {
  if (!report.profile || options.profileSeconds == 0 || !mayGainFromAlternatives(*report.profile)) return;
  if (source == Source::Trace) requireInstalled(report.profile->library);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(options.profileSeconds);
  // Engines come last, since each may have to be compiled.
  for (const auto& [task, what] :
       {std::pair{rerun::shapesTask, "Other layouts and channel counts"}, {rerun::enginesTask, "Other engines"}}) {
    const RerunJob job{task, report.profile->library, source == Source::Run ? report.profile->gpu.uuid : "",
                       "Timing " + normalised(what),
                       std::chrono::ceil<std::chrono::seconds>(deadline - std::chrono::steady_clock::now())};
    std::ranges::copy(measure(job, what, report), std::back_inserter(report.findings));
    report.sortFindings();
  }
  if (std::ranges::count_if(report.findings, [](const Finding& finding) { return finding.gain.has_value(); }) > 1)
    report.caveats.insert("Each gain holds for that change alone. Make the first one, and then measure again.");
} catch (const Interrupted&) {
  report.caveats.insert("The timing of alternatives was interrupted.");
} catch (const std::runtime_error& obstacle) {
  report.caveats.insert(fmt::format("Alternatives could not be timed: {}.", obstacle.what()));
}

}  // namespace cudnncheck
