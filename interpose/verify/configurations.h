// Finds the reference of a call, and gives it the call's buffers. Thread-safe.
#pragma once

#include <unordered_map>

#include "checker/checked_call.h"
#include "checker/model/locks.h"
#include "interpose/hooks/binding.h"
#include "interpose/verify/configuration.h"

namespace cudnncheck::verify {

class Configurations {
 public:
  /// Before a call is forwarded. Null if it computes nothing.
  std::shared_ptr<const BoundCall> bind(const CheckedCall& checked, const Target& target);
  /// After any call. Only while a plan is new is it sure that what it was made from is alive.
  void noteResult(const Call& call, Binding& library);

 private:
  template <class Make>
  std::shared_ptr<Configuration> find(uint64_t key, const Call& call, const Make& make);
  std::shared_ptr<Configuration> configurationOf(const CheckedCall& checked);
  BoundCall bindLtMatmul(const Call& call, const Target& target);

  Mutex mutex_;
  uint64_t made_ = 0;
  std::unordered_map<uint64_t, std::shared_ptr<Configuration>> configurations_;
  std::unordered_map<uint64_t, EngineNotes> notes_;  // by the plan's serial number
};

}  // namespace cudnncheck::verify
