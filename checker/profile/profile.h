// Where the time of a run went, as plain values.
#pragma once

#include "checker/finding.h"
#include "checker/model/words.h"
#include "checker/profile/rerun.h"
#include "checker/profile/work.h"

namespace cudnncheck {

struct Times {
  uint64_t calls = 0;
  double gpuSeconds = 0;   // of all those calls, estimated from the ones that were timed
  double hostSeconds = 0;  // inside the library, without the warm-up

  Times& operator+=(const Times& other);
};

struct TimedConfiguration {
  std::string function, operation, shape;
  std::vector<std::string> settings;
  std::string engine;  // or algorithm; empty if it is not known
  int64_t workspaceBytes = -1;
  Work work;  // of one call
  Times times;
  uint64_t timedCalls = 0, capturedCalls = 0;  // the second are not among `times`
  double warmUpSeconds = 0;                    // on the host
  bool isOfPyTorch = false;

  // Only for those that cost most.
  Stack stack;
  std::optional<RerunRequest> request;

  /// 0 if no call was timed.
  [[nodiscard]] double gpuSecondsPerCall() const;
};

struct TimedModule {
  std::string name;  // of its layer, or its place
  Times times;
};

/// What the host does before a kernel can run.
enum class Preparation : uint8_t { Heuristics, Building, Compilation, Search };
inline constexpr size_t preparationKinds = 4;

struct PreparationTimes {
  uint64_t calls = 0;
  double warmUpSeconds = 0, steadySeconds = 0;
};

/// What it has cost to plan for one kind of layer, whatever its batch and its lengths.
struct Planning {
  struct Costs {
    uint64_t runs = 0, shapes = 0, rebuilds = 0;
    double shapeSeconds = 0, searchSeconds = 0, rebuildSeconds = 0;
    double seconds = 0;  // that have passed meanwhile
  };
  struct Range {
    std::string name;  // "the height"
    int64_t least = 0, most = 0;
  };

  std::string function, operation;
  bool isOfPyTorch = false;
  Stack stack;
  uint64_t callers = 1;
  std::vector<Range> sizes;
  Costs all, late;  // the second are those of the later half of its runs, or a little more
};

struct TimedGpu {
  std::string name, uuid;
  int64_t capability = 0, multiprocessors = 0;
  double hertz = 0, bytesPerSecond = 0;

  /// For data of that type; 0 if it is not known.
  [[nodiscard]] double peakFlops(DataType type) const;
};

struct TimedProcess {
  /// In seconds since `start`. The thread is 0 for the GPU.
  struct Span {
    uint32_t name = 0, thread = 0;
    double start = 0, seconds = 0;
  };

  int64_t rank = -1, pid = 0;
  double gpuSeconds = 0, preparationSeconds = 0;  // the second without the warm-up
  double start = 0;                               // since 1970
  std::vector<std::string> names;
  std::vector<Span> spans;
};

struct Profile {
  static constexpr size_t mostConfigurations = 1024;

  std::vector<TimedConfiguration> configurations;  // the costliest first
  std::vector<TimedModule> modules;                // likewise
  std::array<PreparationTimes, preparationKinds> preparation;
  std::vector<Planning> planning;
  std::vector<TimedProcess> processes;
  TimedGpu gpu;
  std::string library;       // the path of the cuDNN that was timed
  double seconds = 0;        // from the first call to the last
  double steadySeconds = 0;  // that all calls would take at the pace of the later ones
  uint64_t queuedCalls = 0;  // of the timed calls: the GPU still had earlier work when the call returned

  /// Adds another process's.
  Profile& operator+=(const Profile& other);
  void sort();

  [[nodiscard]] Times total() const;
  [[nodiscard]] uint64_t timedCalls() const;
  /// The share of the run in which the GPU, and not the host, set the pace.
  [[nodiscard]] double shareBoundByGpu() const;
};

/// A sentence for each rank that takes clearly longer than most.
std::vector<std::string> describeSlowRanks(const Profile& profile);

}  // namespace cudnncheck
