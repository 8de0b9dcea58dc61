// The one scan whose results nobody waits for, so that the host and the GPU can work at the same time.
#pragma once

#include <functional>

#include "checker/deep/event.h"
#include "interpose/facts/scan/scanner.h"

namespace cudnncheck {

/// Thread-safe. Any thread picks up the results, without calling the driver.
class LateScan {
 public:
  explicit LateScan(std::function<void(const Event&)> observe) : observe_(std::move(observe)) {}

  /// Launches it behind the call, whose whole stack `path` stands for. False if an earlier one is in the way.
  bool begin(Scanner& scanner, const Call& call, std::span<const Scanner::Request> requests, Site path);
  /// The checker has kept that thread's call, and so can be told the results.
  void allowEnd(uint32_t thread);
  /// Tells them, if they have arrived.
  void poll() {
    if (stage_.load(std::memory_order_relaxed) == Stage::Running) end();
  }
  /// Waits for up to a second. Returns false if they are still to come.
  bool drain();
  /// They will never come. Returns their stream, or 0 if none were missing.
  uint64_t abandon();

 private:
  enum class Stage : uint8_t { None, Taken, InsideCall, Running };

  void end();
  void awaitOn(uint64_t stream);

  std::function<void(const Event&)> observe_;
  std::atomic<Stage> stage_{Stage::None};
  Mutex mutex_;
  Scanner::Results results_;
  uint64_t stream_ = 0;
  Site path_ = 0;
  uint32_t thread_ = 0;
};

}  // namespace cudnncheck
