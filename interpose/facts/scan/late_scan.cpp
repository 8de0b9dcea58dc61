#include "interpose/facts/scan/late_scan.h"

#include <thread>

namespace cudnncheck {

/// The wait is short, and overlaps the call that is already on its way.
void LateScan::awaitOn(uint64_t stream) {
  std::unique_lock lock(mutex_);
  if (stage_ != Stage::Running) return;
  if (stream == stream_) results_.await();
  lock.unlock();
  end();
}

bool LateScan::begin(Scanner& scanner, const Call& call, std::span<const Scanner::Request> requests, Site path) {
  const uint64_t stream = streamOf(call);
  awaitOn(stream);
  if (Stage none = Stage::None; !stage_.compare_exchange_strong(none, Stage::Taken)) return false;
  std::optional<Scanner::Results> results = scanner.start(call, requests);
  if (!results) return stage_ = Stage::None, false;
  {
    const std::lock_guard lock(mutex_);
    results_ = std::move(*results);
    stream_ = stream, path_ = path, thread_ = call.thread;
    stage_ = Stage::InsideCall;
  }
  observe_({.kind = EventKind::BeginScan, .stream = stream, .source = call.thread});
  return true;
}

void LateScan::allowEnd(uint32_t thread) {
  const std::lock_guard lock(mutex_);
  if (stage_ == Stage::InsideCall && thread_ == thread) stage_ = Stage::Running;
}

void LateScan::end() {
  Event event{EventKind::EndScan};
  {
    const std::lock_guard lock(mutex_);
    if (stage_ != Stage::Running || !results_.poll()) return;
    if (std::ranges::none_of(results_.scans, &PlacedScan::isOfBadOutput)) return void(stage_ = Stage::None);
    stage_ = Stage::Taken;  // the checker keeps one call
    event.site = path_;
    event.scans = std::move(results_.scans);
  }
  observe_(event);
  stage_ = Stage::None;
}

bool LateScan::drain() {
  for (int step = 0; step < 1000 && (poll(), stage_ != Stage::None); ++step)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return stage_ == Stage::None;
}

uint64_t LateScan::abandon() {
  const std::lock_guard lock(mutex_);
  if ((stage_ != Stage::InsideCall && stage_ != Stage::Running) || results_.poll()) return 0;
  stage_ = Stage::None;
  return stream_;
}

}  // namespace cudnncheck
