// The option deep, as far as it touches the process: the driver's calls, and looks into device memory.
#pragma once

#include <functional>

#include "checker/checked_call.h"
#include "checker/deep_checker.h"
#include "interpose/facts/cupti/cupti.h"
#include "interpose/facts/scan/late_scan.h"
#include "interpose/facts/stacks/symbolizer.h"

namespace cudnncheck {

class Watcher {
 public:
  struct Listener {
    std::function<void(const Event&)> observe;
    std::function<void(const std::string&)> addCaveat;
    DriverCallReceiver receive;  // which passes each call on to `notice`
  };

  Watcher(DeepChecker& checker, Symbolizer& symbolizer, Listener listener);

  /// Before any thread's first call. It loads CUPTI, so no lock may be held.
  void start();
  /// For a call that launches work, before it is checked.
  void lookBefore(CheckedCall& checked);
  /// The same once it has returned.
  void lookAfter(CheckedCall& checked);
  /// And once it has left the pipeline.
  void leave(const Call& call) { late_.allowEnd(call.thread); }
  /// Before the findings are listed. Returns false if the results of a scan are still to come.
  bool drain() { return !checker_.isOn() || late_.drain(); }
  /// The watcher is null in a forked child that has no session yet. Returns as a DriverCallReceiver does.
  static bool notice(Watcher* watcher, const DriverCall& call) noexcept;

 private:
  void receive(const DriverCall& call) noexcept;
  void subscribe();
  void follow(const DriverCall& call);
  void stop(std::string_view why);
  void readIndices(OwnedCall& call, std::span<const BufferUse> uses);
  void observe(Event event);
  bool scan(OwnedCall& call, std::span<const Scanner::Request> requests);
  bool scanLate(const CheckedCall& checked, std::span<const Scanner::Request> requests);

  DeepChecker& checker_;
  Symbolizer& symbolizer_;
  Listener listener_;
  Scanner scanner_;
  LateScan late_{listener_.observe};
  std::atomic<bool> isStarting_{false}, hasStarted_{false};
};

}  // namespace cudnncheck
