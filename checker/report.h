// The outcome of a run.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "checker/finding.h"
#include "checker/model/rnn.h"
#include "checker/suppression.h"
#include "checker/verify/observation.h"

namespace cudnncheck {

struct Counts {
  uint64_t calls = 0;
  uint64_t backendCalls = 0;     // of `calls`
  uint64_t pointers = 0;         // to device memory
  uint64_t boundedPointers = 0;  // of `pointers`: the end of the allocation was known
  uint64_t exactPointers = 0;    // of those: the allocation was the buffer's own
  uint64_t loadedPlanRuns = 0;   // of plans that were loaded from their serialised form
  uint64_t unknownPlanRuns = 0;  // of plans whose tensors were not all known
  uint64_t tensorPointers = 0;   // of `pointers`: the framework's tensor was known

  Counts& operator+=(const Counts& other);
};

/// A cuDNN or a cuBLAS that the program called.
struct Library {
  int64_t version = 0;
  std::string path;
  std::set<std::string> unknownFunctions;  // exported, but newer than the API table
  std::string name = "cuDNN";

  auto operator<=>(const Library&) const = default;
};

inline constexpr int64_t mostRanks = 1 << 20;

struct Process {
  std::string host;
  int64_t pid = 0;
  std::string program;
  int64_t rank = -1;  // -1 outside a parallel job
  int64_t worldSize = 0;
  std::set<std::string> libraries;  // "cuDNN 9.19.0"
  int64_t exitStatus = -1;          // -1 unless it has reached its exit
  std::string job;                  // the same for processes that were started together; may be empty
};

/// Calls that launch work with the same settings.
struct Configuration {
  std::string function;
  std::vector<std::string> settings;
  uint64_t calls = 0, failures = 0;
};

/// What precedes `Report::foundInJob` in every format.
inline constexpr std::string_view foundInJobKey = "found_in_job";

struct Profile;

struct Report {
  static constexpr size_t mostConfigurations = 5000;

  Counts counts;
  std::set<Library> libraries;
  std::set<std::string> caveats;  // sentences on what went unchecked
  std::set<std::string> losses;   // sentences on results that are missing, so that no verdict can be clean
  std::vector<Finding> findings;
  std::vector<WeightMap> networks;  // of each different RNN in use
  std::vector<Process> processes;
  std::set<std::string> environment;          // the GPUs and the driver, in words
  std::vector<std::string> suppressions;      // the names of those that were given
  std::vector<Configuration> configurations;  // only for an HTML report
  uint64_t unlistedCalls = 0;                 // of further configurations
  std::string foundInJob;                     // marks a file that later processes must not overwrite
  std::optional<Coverage> verified;           // with the option verify
  std::shared_ptr<const Profile> profile;     // with the option profile
  size_t provisionalCount = 0;                // of the findings, at their end

  /// Without those that are suppressed.
  [[nodiscard]] size_t count(Severity severity) const;
  [[nodiscard]] size_t keptCount() const { return findings.size() - provisionalCount; }
  [[nodiscard]] uint64_t hitsOf(const std::string& suppression) const;
  void suppress(std::span<const Suppression> given);
  /// Adds another process's report. Findings of one rule, function, arguments and path become one.
  void merge(const Report& other);
  /// Notes go last, and among them the largest gains first.
  void sortFindings();
};

}  // namespace cudnncheck
