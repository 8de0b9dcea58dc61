#include "checker/compare/comparison.h"

#include <fmt/format.h>

#include "checker/frames.h"
#include "checker/model/describe.h"
#include "checker/profile/profile.h"

namespace cudnncheck {
namespace {

using Status = Rerun::Status;
using ConfigurationKey = std::pair<std::string, std::vector<std::string>>;

std::string outcomeText(const Rerun& rerun) {
  if (rerun.status == Status::Ran) return "it runs";
  if (rerun.status == Status::Crashed) return rerun.why;
  return rerun.why.empty() ? "it is refused" : "it is refused: " + rerun.why;
}

std::string_view kindOfChange(Status before, Status after) {
  if (after == Status::Ran) return before == Status::Refused ? "newly-accepted" : "no-longer-crashes";
  if (after == Status::Crashed) return before == after ? "still-crashes" : "crashes";
  return before == Status::Ran ? "newly-refused" : "no-longer-crashes";
}

void addResults(const Subject& subject, const Rerun& old, const Rerun& now, std::vector<Difference>& out) {
  const bool wasWrong = !old.wrongResult.empty(), isWrong = !now.wrongResult.empty();
  const std::string notWrong = "no sample is wrong";
  if (wasWrong || isWrong)
    out.push_back({!wasWrong ? "wrong-result"
                   : isWrong ? "still-wrong"
                             : "no-longer-wrong",
                   !wasWrong, subject, wasWrong ? old.wrongResult : notWrong, isWrong ? now.wrongResult : notWrong});
  else if (old.checksum && old.checksum != now.checksum)
    out.push_back({"not-bit-identical", false, subject, "the same bits in every run",
                   now.checksum ? "other bits" : "the bits differ from run to run"});
}

void addDefects(const Subject& subject, const Rerun& old, const Rerun& now, std::vector<Difference>& out) {
  for (const auto& [defect, isSure] : now.defects)
    if (!old.defects.contains(defect)) out.push_back({"defect-added", isSure, subject, "none", defect});
  for (const auto& [defect, isSure] : old.defects)
    if (!now.defects.contains(defect)) out.push_back({"defect-removed", false, subject, defect, "none"});
}

std::map<ConfigurationKey, uint64_t> callsBySettings(const Report& report) {
  std::map<ConfigurationKey, uint64_t> calls;
  for (const Configuration& row : report.configurations) calls[{row.function, row.settings}] += row.calls;
  return calls;
}

/// Without its line, which any edit of the program moves.
std::map<std::string, const Finding*> findingsByPlace(const Report& report) {
  std::map<std::string, const Finding*> findings;
  for (const Finding& finding : report.findings) {
    std::string name = finding.rule + (finding.function.empty() ? "" : " in " + finding.function);
    if (!finding.arguments.empty()) name += fmt::format(" ({})", fmt::join(finding.arguments, ", "));
    if (const std::string layer = layerOf(finding.stack); !layer.empty())
      name += ", in " + layer;
    else if (!finding.stack.empty() && !ownFrame(finding.stack).function.empty())
      name += ", from " + ownFrame(finding.stack).function;
    findings.emplace(name, &finding);
  }
  return findings;
}

void addFindings(const Report& old, const Report& now, std::vector<Difference>& out) {
  const auto before = findingsByPlace(old), after = findingsByPlace(now);
  const auto textOf = [](const Finding& finding) {
    return fmt::format("{}: {}", severityName(finding.severity), finding.message);
  };
  for (const auto& [name, finding] : after)
    if (!before.contains(name) || (finding->isSerious() && !before.at(name)->isSerious()))
      out.push_back({"finding-added", finding->isSerious(), {name}, "none", textOf(*finding)});
  for (const auto& [name, finding] : before)
    if (!after.contains(name)) out.push_back({"finding-removed", false, {name}, textOf(*finding), "none"});
}

/// What a call computes, whichever algorithm and workspace a classic convolution is given for that.
ConfigurationKey problemOf(const TimedConfiguration& row) {
  std::vector<std::string> settings = row.settings;
  if (row.function.starts_with("cudnnConvolution"))
    std::erase_if(settings, [](const std::string& setting) {
      return setting.starts_with("algo: ") || setting.starts_with("workSpaceSizeInBytes: ");
    });
  return {row.function, settings};
}

std::map<ConfigurationKey, const TimedConfiguration*> mostUsedForEachProblem(const Profile& profile) {
  std::map<ConfigurationKey, const TimedConfiguration*> rows;
  for (const TimedConfiguration& row : profile.configurations)
    if (const TimedConfiguration*& kept = rows[problemOf(row)]; !kept || kept->times.calls < row.times.calls)
      kept = &row;
  return rows;
}

void addProfiles(const Profile& old, const Profile& now, Comparison& comparison) {
  constexpr uint64_t enoughCalls = 3;
  std::map<ConfigurationKey, const TimedConfiguration*> before;
  for (const TimedConfiguration& row : old.configurations) before[{row.function, row.settings}] = &row;
  const auto mostUsedBefore = mostUsedForEachProblem(old), mostUsedNow = mostUsedForEachProblem(now);
  for (const TimedConfiguration& row : now.configurations) {
    const ConfigurationKey exact{row.function, row.settings}, problem = problemOf(row);
    const bool mayHaveOtherAlgorithm = mostUsedNow.at(problem) == &row && mostUsedBefore.contains(problem);
    if (row.settings.empty() || (!mayHaveOtherAlgorithm && !before.contains(exact))) continue;
    const TimedConfiguration& earlier = before.contains(exact) ? *before.at(exact) : *mostUsedBefore.at(problem);
    const Subject subject{fmt::format("{}, {}", row.operation, row.shape), row.settings};
    comparison.addEngines(subject, {.engine = earlier.engine, .workspaceBytes = earlier.workspaceBytes},
                          {.engine = row.engine, .workspaceBytes = row.workspaceBytes});
    if (std::min(earlier.timedCalls, row.timedCalls) >= enoughCalls)
      comparison.addTimes(subject, earlier.gpuSecondsPerCall(), row.gpuSecondsPerCall());
  }
}

}  // namespace

size_t Comparison::regressionCount() const {
  return static_cast<size_t>(std::ranges::count(differences, true, &Difference::isRegression));
}

void Comparison::sort() {
  std::ranges::stable_sort(differences, {},
                           [](const Difference& one) { return std::pair(!one.isRegression, one.kind); });
}

bool Comparison::isSlower(double seconds, double than) const {
  constexpr double leastSeconds = 3e-6;
  return seconds > than * (1 + tolerance) && seconds > than + leastSeconds;
}

void Comparison::addTimes(const Subject& subject, double secondsBefore, double secondsAfter) {
  const bool hasGrown = isSlower(secondsAfter, secondsBefore);
  if (hasGrown || isSlower(secondsBefore, secondsAfter))
    differences.push_back(
        {hasGrown ? "slower" : "faster", hasGrown, subject, durationText(secondsBefore),
         fmt::format("{}, {:.2f} times as long", durationText(secondsAfter), secondsAfter / secondsBefore)});
}

void Comparison::addEngines(const Subject& subject, const Rerun& old, const Rerun& now) {
  if (old.engine != now.engine) differences.push_back({"other-engine", false, subject, old.engine, now.engine});
  if (old.workspaceBytes >= 0 && now.workspaceBytes > old.workspaceBytes)
    differences.push_back(
        {"more-workspace", false, subject, bytesText(old.workspaceBytes), bytesText(now.workspaceBytes)});
}

void Comparison::add(const Subject& subject, const Rerun& old, const Rerun& now) {
  for (const Rerun* rerun : {&old, &now})
    if (rerun->status == Status::Skipped) return void(++notCompared[rerun->why]);
  ++configurations;
  addDefects(subject, old, now, differences);
  if (old.status == Status::Ran && now.status == Status::Ran) {
    addResults(subject, old, now, differences);
    addTimes(subject, old.timing.seconds, now.timing.seconds);
    addEngines(subject, old, now);
  } else if (old.status != Status::Refused || now.status != Status::Refused) {
    const bool isWorse = now.status != Status::Ran && old.status != Status::Crashed;
    differences.push_back({kindOfChange(old.status, now.status), isWorse, subject, outcomeText(old), outcomeText(now)});
  }
}

void Comparison::add(const Report& old, const Report& now) {
  const auto callsBefore = callsBySettings(old), callsAfter = callsBySettings(now);
  const auto callsText = [](uint64_t calls) { return counted(static_cast<int64_t>(calls), "call"); };
  configurations = callsAfter.size();
  for (const auto& [key, calls] : callsAfter)
    if (!callsBefore.contains(key))
      differences.push_back({"configuration-added", false, {key.first, key.second}, "no call", callsText(calls)});
  for (const auto& [key, calls] : callsBefore)
    if (!callsAfter.contains(key))
      differences.push_back({"configuration-removed", false, {key.first, key.second}, callsText(calls), "no call"}),
          ++configurations;
  addFindings(old, now, differences);
  if (old.profile && now.profile)
    addProfiles(*old.profile, *now.profile, *this);
  else
    remarks.emplace_back("Engines and times are compared only if both runs were recorded with the option profile.");
  if (const uint64_t unlisted = old.unlistedCalls + now.unlistedCalls)
    remarks.push_back(fmt::format("The configurations of {} were too many to keep.", callsText(unlisted)));
}

}  // namespace cudnncheck
