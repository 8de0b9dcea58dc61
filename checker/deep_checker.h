#pragma once

#include "checker/deep/device_state.h"
#include "checker/model/locks.h"
#include "checker/rules/findings.h"

namespace cudnncheck {

/// Follows the device through events and calls, and applies the rules that need that. It does nothing outside a Start
/// and a Stop event. Thread-safe.
class DeepChecker {
 public:
  explicit DeepChecker(const SiteNamer& nameSite) : nameSite_(nameSite) {}

  [[nodiscard]] bool isOn() const { return isOn_.load(std::memory_order_relaxed); }
  /// Whether a fault is known, and so explains every later failure.
  [[nodiscard]] bool hasFaulted() const { return hasFaulted_; }
  /// Whether the call's stream can be waited for.
  [[nodiscard]] bool mayWaitFor(const Call& call);
  [[nodiscard]] bool hasPendingKernels();

  std::vector<Finding> observe(const Event& event);
  void before(const Call& call, std::span<const BufferUse> uses, Findings& out);
  void after(const Call& call, std::span<const BufferUse> uses, Findings& out);
  std::vector<Finding> finish();
  /// The call that a finding is about, if that has just come from the end of its scan. Otherwise null.
  [[nodiscard]] PastCall lateCallOf(const Finding& finding);

 private:
  std::vector<Finding> endScan(const Event& event);

  const SiteNamer& nameSite_;
  std::atomic<bool> isOn_{false}, hasFaulted_{false};
  Mutex mutex_;
  std::unique_ptr<DeviceState> state_;
};

}  // namespace cudnncheck
