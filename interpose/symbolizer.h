#pragma once

#include <mutex>
#include <set>
#include <unordered_map>

#include "checker/finding.h"
#include "checker/model/object.h"

struct backtrace_state;

namespace cudnncheck {

/// Names return addresses with GCC's libbacktrace. It reads no debug information until it is first asked.
class Symbolizer {
 public:
  /// More than one where calls were inlined, innermost first.
  Stack framesAt(Site site);
  /// This thread's stack, from the frame that `site` returns into, after its Python frames if it has any.
  Stack stackFrom(Site site);

 private:
  Stack resolve(Site site);

  std::mutex mutex_;
  backtrace_state* state_ = nullptr;
  std::set<uint64_t> knownModules_;  // those that were loaded when the state was made
  std::unordered_map<Site, Stack> cache_;
};

std::string executablePath();

}  // namespace cudnncheck
