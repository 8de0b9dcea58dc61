// The subcommands. Each returns its exit status, and throws UsageError for what the user must correct.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>
#include <vector>

#include "reports/options.h"

namespace cudnncheck {

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum ExitStatus : int { Clean = 0, FoundErrors = 1, BadUsage = 2, NotAllChecked = 3 };

int runCommand(const Options& options, const std::vector<std::string>& program);
int reportCommand(const Options& options, const std::vector<std::string>& traces);

struct ExtractRequest {
  std::vector<std::string> traces;
  std::string finding = "1";
  std::string output = "/dev/stdout";
  std::string suppressions;
};
int extractCommand(const ExtractRequest& request);

struct CompareRequest {
  Options options;
  std::vector<std::string> traces, installations;
  std::string tolerance = "10";
};
int compareCommand(const CompareRequest& request);

struct ReproRequest {
  Options options;
  std::vector<std::string> names;
  std::string seconds;
  bool list = false, recorded = false;
};
int reproCommand(const ReproRequest& request);
int doctorCommand(const Options& options, const std::string& seconds);
/// From the flag --timeout, which may be absent.
std::chrono::seconds timeLimit(const std::string& typed);

/// `words` are an id, or what to search for. With none, it lists them all.
int rulesCommand(const std::string& words, const std::string& jsonPath, bool markdown);

}  // namespace cudnncheck
