// A configuration that is to be run again by itself, on seeded data, and what came of that.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cudnncheck {

struct RerunRequest {
  std::string trace;                    // of the call, or of the building of its graph
  std::map<int64_t, uint64_t> scalars;  // the bytes of a graph's by-value tensors, by their UIDs
  int64_t engine = -1;                  // that the program used, if that is known
  bool wasSearched = false;             // the program chose it by timing
};

struct Timing {
  double seconds = 0;
  double spread = 0;  // between the quickest and the median of its repetitions
};

/// The same work, done another way.
struct Alternative {
  enum class Kind : uint8_t { Layout, Padding, Engine, Workspace, TensorCores, Nondeterminism };

  Kind kind{};
  std::string change;  // "use engine 5"
  Timing timing;
  int64_t workspaceBytes = 0;
};

struct Rerun {
  enum class Status : uint8_t { Ran, Refused, Crashed, Skipped };

  Status status = Status::Skipped;
  std::string why;  // it did not run
  std::string engine;
  int64_t workspaceBytes = 0;
  Timing timing;
  std::vector<Alternative> alternatives;

  std::optional<uint64_t> checksum;     // of its outputs, if it gives the same bits every time
  std::string wrongResult;              // the reference's finding, if there is one
  std::map<std::string, bool> defects;  // the known ones, each with whether it is sure to strike
};

}  // namespace cudnncheck
