#pragma once

#include <string>
#include <vector>

namespace cudnncheck {

struct Ending {
  int status = 0;  // as a shell gives it: 128 + N for signal N
  int signal = 0;
};

/// Runs a program, found on PATH, with this process's environment and streams. Signals sent to us go to it.
/// Throws std::system_error if it cannot be started.
Ending runChild(const std::vector<std::string>& command);

}  // namespace cudnncheck
