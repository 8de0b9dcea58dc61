#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "checker/model/call.h"
#include "interpose/binding.h"

namespace cudnncheck {

/// Asks the installed cuDNN which configuration near a refused call it accepts. The asking is done by a thread of its
/// own, which has its own last error text and capture mode, and can be left behind if it takes too long. Thread-safe.
class FixSearch {
 public:
  explicit FixSearch(std::chrono::seconds budget) : left_(budget) {}

  /// Null if there could be no search.
  std::shared_ptr<const Remedy> remedyFor(const Call& call, Binding& library);
  [[nodiscard]] bool hasRunOutOfTime() const { return ranOut_; }

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::duration left_;
  std::atomic<bool> ranOut_{false};
  std::map<std::string, std::shared_ptr<const Remedy>> known_;
};

}  // namespace cudnncheck
