#include "reports/profile/timeline.h"

#include <fmt/format.h>

#include "checker/profile/profile.h"
#include "reports/json_values.h"

namespace cudnncheck {
namespace {

Json nameEvent(std::string_view what, size_t process, uint32_t thread, const std::string& name) {
  return {{"ph", "M"}, {"name", what}, {"pid", process}, {"tid", thread + 1}, {"args", {{"name", name}}}};
}

/// Processes on different hosts may have one pid, so they are numbered.
void addEvents(const TimedProcess& process, size_t number, double origin, Json& events) {
  constexpr double microseconds = 1e6;
  events.push_back(
      nameEvent("process_name", number, 0,
                process.rank < 0 ? fmt::format("process {}", process.pid) : fmt::format("rank {}", process.rank)));
  std::set<uint32_t> threads;
  for (const TimedProcess::Span& span : process.spans) {
    if (threads.insert(span.thread).second)
      events.push_back(nameEvent("thread_name", number, span.thread,
                                 span.thread == 0 ? "GPU" : fmt::format("thread {}", span.thread)));
    events.push_back({{"ph", "X"},
                      {"name", process.names[span.name]},
                      {"pid", number},
                      {"tid", span.thread + 1},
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
