#include "checker/profile/profile.h"

#include <fmt/format.h>

#include <map>

#include "checker/model/describe.h"

namespace cudnncheck {
namespace {

void merge(TimedConfiguration& own, const TimedConfiguration& other) {
  own.times += other.times;
  own.timedCalls += other.timedCalls;
  own.capturedCalls += other.capturedCalls;
  own.warmUpSeconds += other.warmUpSeconds;
  if (!own.request) own.request = other.request, own.stack = other.stack;
}

void merge(TimedModule& own, const TimedModule& other) { own.times += other.times; }

template <class Row, class KeyOf>
void mergeRows(std::vector<Row>& rows, const std::vector<Row>& added, const KeyOf& keyOf) {
  std::map<decltype(keyOf(Row{})), size_t> places;
  for (size_t place = 0; place < rows.size(); ++place) places[keyOf(rows[place])] = place;
  for (const Row& row : added)
    if (const auto same = places.find(keyOf(row)); same != places.end())
      merge(rows[same->second], row);
    else
      rows.push_back(row);
}

}  // namespace

Times& Times::operator+=(const Times& other) {
  calls += other.calls;
  gpuSeconds += other.gpuSeconds;
  hostSeconds += other.hostSeconds;
  return *this;
}

double TimedConfiguration::gpuSecondsPerCall() const {
  return times.calls == 0 ? 0 : times.gpuSeconds / static_cast<double>(times.calls);
}

/// From NVIDIA's architecture papers: dense operations in each clock of a multiprocessor. Float data counts as TF32.
double TimedGpu::peakFlops(DataType type) const {
  struct Rates {
    int64_t capability;
    double half, single, twice;
  };
  constexpr std::array known{Rates{70, 1024, 128, 64},    Rates{75, 1024, 128, 4}, Rates{80, 2048, 1024, 128},
                             Rates{86, 1024, 512, 4},     Rates{89, 1024, 512, 4}, Rates{90, 4096, 2048, 256},
                             Rates{100, 8192, 4096, 128}, Rates{120, 1024, 512, 4}};
  const auto* rates = std::ranges::find(known, capability, &Rates::capability);
  if (rates == known.end()) return 0;
  const std::map<int64_t, double> byBits{
      {8, 2 * rates->half}, {16, rates->half}, {32, rates->single}, {64, rates->twice}};
  const auto rate = byBits.find(elementBits(type));
  return rate == byBits.end() ? 0 : rate->second * hertz * static_cast<double>(multiprocessors);
}

Profile& Profile::operator+=(const Profile& other) {
  mergeRows(configurations, other.configurations,
            [](const TimedConfiguration& row) { return std::pair(row.function + row.operation, row.settings); });
  mergeRows(modules, other.modules, [](const TimedModule& row) { return row.name; });
  for (size_t kind = 0; kind < preparationKinds; ++kind) {
    preparation[kind].calls += other.preparation[kind].calls;
    preparation[kind].warmUpSeconds += other.preparation[kind].warmUpSeconds;
    preparation[kind].steadySeconds += other.preparation[kind].steadySeconds;
  }
  planning.insert(planning.end(), other.planning.begin(), other.planning.end());
  processes.insert(processes.end(), other.processes.begin(), other.processes.end());
  if (gpu.name.empty()) gpu = other.gpu;
  if (library.empty()) library = other.library;
  seconds += other.seconds;
  steadySeconds += other.steadySeconds;
  queuedCalls += other.queuedCalls;
  sort();
  return *this;
}

void Profile::sort() {
  const auto cost = [](const auto& row) { return std::pair(row.times.gpuSeconds, row.times.hostSeconds); };
  std::ranges::stable_sort(configurations, std::greater(), cost);
  std::ranges::stable_sort(modules, std::greater(), cost);
}

Times Profile::total() const {
  Times sum;
  for (const TimedConfiguration& configuration : configurations) sum += configuration.times;
  return sum;
}

uint64_t Profile::timedCalls() const {
  uint64_t sum = 0;
  for (const TimedConfiguration& configuration : configurations) sum += configuration.timedCalls;
  return sum;
}

double Profile::shareBoundByGpu() const {
  return static_cast<double>(queuedCalls) / static_cast<double>(std::max<uint64_t>(timedCalls(), 1));
}

std::vector<std::string> describeSlowRanks(const Profile& profile) {
  constexpr double clearlyLonger = 1.15, leastShare = 0.02;
  constexpr size_t mostNamed = 8;
  std::vector<std::string> sentences;
  for (const auto& [field, what] : {std::pair{&TimedProcess::gpuSeconds, "its calls took the GPU"},
                                    {&TimedProcess::preparationSeconds, "planning and searching took it"}}) {
    std::map<int64_t, double> byRank;
    for (const TimedProcess& process : profile.processes)
      if (process.rank >= 0) byRank[process.rank] += process.*field;
    if (byRank.size() < 2) return {};
    std::vector<double> all;
    for (const auto& [rank, seconds] : byRank) all.push_back(seconds);
    std::ranges::sort(all);
    const double usual = all[(all.size() - 1) / 2], run = profile.steadySeconds / static_cast<double>(all.size());
    for (const auto& [rank, seconds] : byRank)
      if (seconds > clearlyLonger * usual && seconds - usual > leastShare * run && sentences.size() < mostNamed)
        sentences.push_back(fmt::format("Rank {} is slow: {} {}, against a median of {}.", rank, what,
                                        durationText(seconds), durationText(usual)));
  }
  return sentences;
}

}  // namespace cudnncheck
