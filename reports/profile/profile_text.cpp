#include "reports/profile/profile_text.h"

#include <fmt/format.h>

#include "checker/model/describe.h"
#include "checker/rules/profile/speed_rules.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

constexpr size_t mostConfigurations = 10, mostModules = 5;

std::string timesText(const Times& times, double allGpuSeconds) {
  const bool isTimed = times.gpuSeconds > 0;
  return fmt::format("  {:>9} {:>5} {:>7} {:>9}", isTimed ? durationText(times.gpuSeconds) : "untimed",
                     isTimed ? percentText(times.gpuSeconds / allGpuSeconds) : "", times.calls,
                     durationText(times.hostSeconds));
}

std::string rowText(const TimedConfiguration& row, const Profile& profile, double allGpuSeconds) {
  const Reached reached = reachedBy(row, profile.gpu);
  std::vector<std::string> words{row.operation, row.shape, row.engine};
  if (row.workspaceBytes > 0) words.push_back(bytesText(row.workspaceBytes) + " of workspace");
  std::erase(words, "");
  return fmt::format("{} {:>12} {:>7}  {}\n", timesText(row.times, allGpuSeconds), reached.rate,
                     reached.share > 0 ? percentText(reached.share) : "",
                     printable(fmt::to_string(fmt::join(words, ", "))));
}

std::string restText(size_t all, size_t shown) {
  return all <= shown ? "" : fmt::format("  ({} more in the HTML and JSON reports)\n", all - shown);
}

}  // namespace

Reached reachedBy(const TimedConfiguration& configuration, const TimedGpu& gpu) {
  const double seconds = configuration.gpuSecondsPerCall(), peak = gpu.peakFlops(configuration.work.type);
  if (seconds <= 0 || configuration.work.bytes <= 0) return {};
  const double flops = configuration.work.flops / seconds, bytes = configuration.work.bytes / seconds;
  const Reached computing{fmt::format("{:.{}f} TFLOP/s", flops / 1e12, flops < 1e13 ? 2 : 0),
                          peak > 0 ? flops / peak : 0},
      moving{fmt::format("{:.0f} GB/s", bytes / 1e9), gpu.bytesPerSecond > 0 ? bytes / gpu.bytesPerSecond : 0};
  return flops > 0 && (peak == 0 || computing.share > moving.share) ? computing : moving;
}

std::vector<std::string> overviewOf(const Profile& profile) {
  constexpr std::array<const char*, preparationKinds> names{"Heuristics and queries", "Building plans",
                                                            "Compiling kernels", "Searching"};
  const Times total = profile.total();
  const auto processes = static_cast<int64_t>(profile.processes.size());
  std::vector<std::string> sentences{
      fmt::format("From the first call to the last, {} took {}{}, of which {} was warm-up.",
                  processes > 1 ? fmt::format("{} processes", processes) : "the run", durationText(profile.seconds),
                  processes > 1 ? " together" : "", durationText(profile.seconds - profile.steadySeconds))};
  sentences.push_back(fmt::format("Its {} took the GPU {}, and the host {} after the warm-up.",
                                  counted(static_cast<int64_t>(total.calls), "computing call"),
                                  durationText(total.gpuSeconds), durationText(total.hostSeconds)));
  if (constexpr double mostly = 0.5; profile.timedCalls() != 0 && profile.shareBoundByGpu() < mostly)
    sentences.push_back(
        fmt::format("The GPU was waiting for the host in {} of them, so faster kernels would gain little.",
                    percentText(1 - profile.shareBoundByGpu())));
  for (size_t kind = 0; kind < preparationKinds; ++kind)
    if (const PreparationTimes& times = profile.preparation[kind]; times.calls != 0)
      sentences.push_back(fmt::format("{} took the host {} in the warm-up, and {} after it.", names[kind],
                                      durationText(times.warmUpSeconds), durationText(times.steadySeconds)));
  return sentences;
}

std::vector<std::string> remarksOn(const Profile& profile) {
  int64_t captured = 0, untimed = 0;
  for (const TimedConfiguration& configuration : profile.configurations) {
    captured += static_cast<int64_t>(configuration.capturedCalls);
    untimed += configuration.timedCalls == 0 ? static_cast<int64_t>(configuration.times.calls) : 0;
  }
  std::vector<std::string> remarks;
  if (captured != 0)
    remarks.push_back(fmt::format("The profile leaves {} untimed that went into a CUDA graph, and the graph's replays.",
                                  counted(captured, "call")));
  if (untimed != 0)
    remarks.push_back(
        fmt::format("The profile has no GPU time for {}, whose configurations ran too seldom, waited for the GPU, or "
                    "had not ended.",
                    counted(untimed, "call")));
  return remarks;
}

std::string profileText(const Profile& profile) {
  std::string text = noticeText(profile.gpu.name.empty() ? "profile" : "profile, on " + profile.gpu.name);
  for (const std::string& sentence : overviewOf(profile)) text += fmt::format("  {}\n", sentence);
  if (profile.configurations.empty()) return text;
  const double all = profile.total().gpuSeconds;
  const std::string heading = fmt::format("  {:>9} {:>5} {:>7} {:>9}", "GPU time", "Share", "Calls", "Host time");
  text += fmt::format("{} {:>12} {:>7}  Configuration\n", heading, "Reached", "Of peak");
  for (size_t place = 0; place < std::min(profile.configurations.size(), mostConfigurations); ++place)
    text += rowText(profile.configurations[place], profile, all);
  text += restText(profile.configurations.size(), mostConfigurations) + heading + "  Module or line\n";
  for (size_t place = 0; place < std::min(profile.modules.size(), mostModules); ++place)
    text +=
        fmt::format("{}  {}\n", timesText(profile.modules[place].times, all), printable(profile.modules[place].name));
  return text + restText(profile.modules.size(), mostModules);
}

}  // namespace cudnncheck
