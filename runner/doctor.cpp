// `cudnncheck doctor`: is this installation sound?
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <sstream>

#include "checker/rules/installation.h"
#include "installation/loader_path.h"
#include "reports/installation_text.h"
#include "reports/text.h"
#include "runner/commands.h"
#include "runner/cudnn_copies.h"
#include "runner/outputs.h"
#include "runner/reproducers.h"

namespace cudnncheck {
namespace {

class Doctor {
 public:
  explicit Doctor(std::chrono::seconds limit)
      : limit_(limit), driver_(probe("", limit).driver.value_or(DriverState{})) {}

  Report examine() {
    for (const std::string& line : machineLines(driver_)) say(line);
    if (!driver_.works()) say("No usable GPU");
    const std::vector<CudnnCopy> copies = findCudnnCopies(limit_);
    if (copies.empty()) keep(diagnose({.driver = driver_}));
    for (const CudnnCopy& copy : copies) examine(copy);
    return report_;
  }

 private:
  void say(const std::string& line) {
    std::cout << printable(line) << std::endl;
    if (!line.starts_with(' ')) report_.environment.insert(line);
  }

  /// Returns whether there is an error among them.
  bool keep(const std::vector<Finding>& findings) {
    Report found{.findings = findings};
    std::erase_if(found.findings, [](const Finding& finding) { return !finding.isSerious(); });
    report_.merge(found);
    return found.count(Severity::Error) != 0;
  }

  void examine(const CudnnCopy& copy) {
    // A hidden copy would answer with the version of the parts that hide it.
    const Variables ownParts{{"LD_LIBRARY_PATH", std::filesystem::path(copy.path).parent_path()}};
    Installation installation = probe(copy.path, limit_, copy.isInUse() ? Variables{} : ownParts);
    const std::string users = !copy.isInUse()         ? "hidden by another copy"
                              : !copy.isPythonsChoice ? "the loader's choice"
                              : copy.isLoadersChoice  ? "the loader's and Python's choice"
                                                      : "Python's choice";
    const int64_t cuda = installation.cudaVersion;
    say(fmt::format("cuDNN {}{}: {} ({})",
                    installation.version != 0 ? versionName(installation.version) : "of unknown version",
                    cuda != 0 ? " for CUDA " + cudaName(cuda) : "", copy.path, users));
    if (installation.pathOfVersion() != installation.path)
      say("  That is the version of " + installation.pathOfVersion() + ", which it loads.");
    report_.libraries.insert({installation.version, installation.pathOfVersion()});
    if (!copy.isInUse()) return;
    for (const std::string& line : componentLines(installation)) say("  " + line);
    const std::string runtime = findRuntime(installation);
    if (cuda != 0)
      say(fmt::format("  CUDA runtime: {}",
                      runtime.empty() ? "not found, which matters only to programs that link it" : runtime));
    installation.driver = driver_;
    if (keep(diagnose(installation)))
      say("  Nothing was computed, because of what follows below.");
    else if (installation.version < cudnn9)
      say("  Nothing was computed: the tests need cuDNN 9.");
    else
      compute(copy.path, runtime);
  }

  /// On the loader's path, or where Python's packages put it.
  static std::string findRuntime(const Installation& installation) {
    const std::string name = fmt::format("libcudart.so.{}", installation.cudaVersion / 1000);
    const std::vector<std::string> found = LoaderPath("").findAll(name);
    return found.empty() ? findAmongPackages(installation.path, name) : found.front();
  }

  void compute(const std::filesystem::path& cudnn, const std::filesystem::path& runtime) {
    std::vector<std::string> folders{libraryPathFor(cudnn), runtime.parent_path()};
    std::erase(folders, "");
    const Variables variables{{"LD_LIBRARY_PATH", fmt::to_string(fmt::join(folders, ":"))}};
    const std::vector<std::pair<std::string, std::string>> tests{
        {"convolution_5x5", "Convolution"}, {"batch_norm", "Batch norm"}, {"rnn", "RNN"}};
    for (const auto& [name, title] : tests) {
      const Attempt run = attempt(name, "fixed", Options{}, limit_, variables);
      const bool isExplained = keep(run.report.findings), passes = !isExplained && run.process.ending.status == 0;
      report_.counts += run.report.counts;
      say(fmt::format("  {}, forward and backward: {}", title, passes ? "matches the CPU reference" : "FAILED"));
      if (passes || isExplained) continue;
      Finding finding =
          reportFailedSelfTest(name, fmt::format("{} with {}", run.process.ending.text(), cudnn.string()));
      std::istringstream lines(run.ownOutput());
      for (std::string line; finding.details.size() < 8 && std::getline(lines, line);) finding.details.push_back(line);
      keep({finding});
    }
  }

  std::chrono::seconds limit_;
  DriverState driver_;
  Report report_;
};

}  // namespace

int doctorCommand(const Options& options, const std::string& seconds) {
  const std::chrono::seconds limit = timeLimit(seconds);
  checkOutputs(options);
  holdBackSignals();
  const Report report = Doctor(limit).examine();
  std::cout << '\n';
  for (const Finding& finding : report.findings)
    std::cout << findingText(finding, wantsColour(options.colour, STDOUT_FILENO));
  const bool isSound = report.count(Severity::Error) == 0;
  const char* verdict = !isSound                   ? "The installation needs mending"
                        : report.counts.calls != 0 ? "cuDNN works here"
                                                   : "Nothing could be computed";
  std::cout << noticeText(report.findings.empty() ? fmt::format("{}.", verdict)
                                                  : fmt::format("{}: {}.", verdict, verdictText(report)))
            << std::flush;
  writeOutputs(options, report);
  return exitStatusOf(options, report);
}

}  // namespace cudnncheck
