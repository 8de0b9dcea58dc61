#include "runner/measured_advice.h"

#include <fmt/format.h>

#include "checker/model/describe.h"
#include "checker/rules/profile/speed_rules.h"
#include "runner/reruns.h"
#include "worker/rerun/protocol.h"

namespace cudnncheck {
namespace {

/// By the places of their configurations. `whyNotAll` is given a reason if some are missing.
std::map<size_t, Rerun> measure(const Profile& profile, const RerunJob& job, std::string& whyNotAll) {
  constexpr double leastShare = 0.001;
  const double least = leastShare * profile.total().gpuSeconds;
  std::vector<size_t> places;
  std::vector<RerunRequest> requests;
  for (size_t place = 0; place < profile.configurations.size(); ++place)
    if (const TimedConfiguration& row = profile.configurations[place]; row.request && row.times.gpuSeconds > least)
      places.push_back(place), requests.push_back(*row.request);
  std::map<size_t, Rerun> reruns;
  if (requests.empty()) return reruns;
  std::vector<Rerun> answers = runAgain(job, requests).answers;
  for (size_t index = 0; index < answers.size(); ++index)
    if (answers[index].status == Rerun::Status::Ran)
      reruns[places[index]] = std::move(answers[index]);
    else
      whyNotAll = fmt::format("For one of the others, {}.", answers[index].why);
  if (answers.size() < requests.size()) whyNotAll = "The time ran out, which the option profile_seconds sets.";
  return reruns;
}

}  // namespace

void addMeasuredAdvice(const Options& options, Whose gpu, Report& report) try {
  if (!report.profile || options.profileSeconds == 0 || report.profile->total().gpuSeconds <= 0) return;
  const Profile& profile = *report.profile;
  const RerunJob job{rerun::adviseTask, profile.library, gpu == Whose::ProgramsGpu ? profile.gpu.uuid : "",
                     "Timing alternatives", std::chrono::seconds(options.profileSeconds)};
  std::string whyNotAll = "The others are small, or cannot be run by themselves.";
  const std::map<size_t, Rerun> reruns = measure(profile, job, whyNotAll);
  std::ranges::copy(adviceOnAlternatives(profile, reruns), std::back_inserter(report.findings));
  report.sortFindings();
  double measured = 0;
  for (const auto& [place, rerun] : reruns) measured += profile.configurations[place].times.gpuSeconds;
  if (reruns.size() < profile.configurations.size())
    report.caveats.insert(fmt::format("Alternatives were timed for {} of {}, which took {} of the GPU's time. {}",
                                      reruns.size(), counted(std::ssize(profile.configurations), "configuration"),
                                      percent(measured / profile.total().gpuSeconds), whyNotAll));
} catch (const Interrupted&) {
  report.caveats.insert("No alternative was timed, because the command was interrupted.");
} catch (const std::runtime_error& obstacle) {
  report.caveats.insert(fmt::format("No alternative was timed: {}.", obstacle.what()));
}

}  // namespace cudnncheck
