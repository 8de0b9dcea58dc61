// Has the program `rerun` run configurations again, and starts it anew after one that has crashed it.
#pragma once

#include <filesystem>
#include <span>

#include "checker/profile/rerun.h"
#include "runner/child.h"

namespace cudnncheck {

struct RerunJob {
  std::string_view task;  // see worker/rerun/protocol.h
  std::filesystem::path cudnn;
  std::string gpu;    // empty for the first
  std::string title;  // of the progress bar
  std::chrono::seconds limit = std::chrono::hours(24);
  Variables variables;
};

struct Reruns {
  std::string where;           // "cuDNN 9.19.0 on NVIDIA H100"
  std::vector<Rerun> answers;  // fewer than were asked for, if time ran out
};

/// Throws std::runtime_error if the program cannot start its work, and Interrupted.
Reruns runAgain(const RerunJob& job, std::span<const RerunRequest> requests);

}  // namespace cudnncheck
