#include "reports/profile/timeline.h"

#include <fmt/format.h>

#include "checker/profile/profile.h"
#include "reports/json_values.h"

namespace cudnncheck {
namespace {

Json nameEvent(std::string_view what, size_t process, uint32_t thread, const std::string& name) {
  return {{"ph", "M"}, {"name", what}, {"pid", process}, {"tid", thread + 1}, {"args", {{"name", name}}}};
}

/// Calls on several streams overlap, and Perfetto drops those that do so on one track. Returns the first GPU track that
/// is free, from 0. The spans must come in the order of their starts.
uint32_t freeGpuTrack(const TimedProcess::Span& span, std::vector<double>& busyUntil) {
  auto free = std::ranges::find_if(busyUntil, [&](double end) { return end <= span.start; });
  if (free == busyUntil.end()) free = busyUntil.emplace(free);
  *free = span.start + span.seconds;
  return static_cast<uint32_t>(free - busyUntil.begin());
}

/// Processes on different hosts may have one pid, so they are numbered.
void addEvents(const TimedProcess& process, size_t number, double origin, Json& events) {
  constexpr double microseconds = 1e6;
  events.push_back(
      nameEvent("process_name", number, 0,
                process.rank < 0 ? fmt::format("process {}", process.pid) : fmt::format("rank {}", process.rank)));
  std::vector<TimedProcess::Span> spans = process.spans;
  std::ranges::stable_sort(spans, {}, &TimedProcess::Span::start);
  std::vector<double> gpuBusyUntil;
  std::set<uint32_t> threads;
  for (const TimedProcess::Span& span : spans) {
    constexpr uint32_t pastHostThreads = 1 << 30;
    const uint32_t further = span.thread == 0 ? freeGpuTrack(span, gpuBusyUntil) : 0;
    const uint32_t thread = further == 0 ? span.thread : pastHostThreads + further;
    if (threads.insert(thread).second)
      events.push_back(
          nameEvent("thread_name", number, thread, span.thread == 0 ? "GPU" : fmt::format("thread {}", span.thread)));
    events.push_back({{"ph", "X"},
                      {"name", process.names[span.name]},
                      {"pid", number},
                      {"tid", thread + 1},
                      {"ts", (process.start - origin + span.start) * microseconds},
                      {"dur", span.seconds * microseconds}});
  }
}

}  // namespace

std::string timelineJson(const Report& report) {
  Json events = Json::array();
  if (report.profile && !report.profile->processes.empty()) {
    const auto& processes = report.profile->processes;
    const double origin = std::ranges::min_element(processes, {}, &TimedProcess::start)->start;
    for (size_t number = 0; const TimedProcess& process : processes) addEvents(process, ++number, origin, events);
  }
  return dump({{"traceEvents", std::move(events)}}) + '\n';
}

}  // namespace cudnncheck
