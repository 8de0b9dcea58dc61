#include "runner/reproducers.h"

#include <fmt/format.h>

#include <sstream>

#include "reports/typed_words.h"
#include "runner/checked_run.h"
#include "runner/commands.h"
#include "runner/outputs.h"
#include "runner/own_files.h"
#include "runner/traces.h"

namespace cudnncheck {
namespace {

Reproducer readReproducer(const std::filesystem::path& path) {
  Reproducer reproducer{path.stem()};
  std::ifstream source = openForReading(path);
  for (std::string line; std::getline(source, line) && line.starts_with("// ");) {
    if (!line.starts_with("// Draws")) {
      reproducer.description += line.substr(reproducer.description.empty() ? 3 : 2);
      continue;
    }
    reproducer.needsDeep = line.find("--deep") != std::string::npos;
    std::istringstream rules(line.substr(line.find(':') + 1));
    for (std::string rule; std::getline(rules, rule, ',');) reproducer.rules.emplace(trimmed(rule));
  }
  reproducer.title = reproducer.description.substr(0, (reproducer.description + " ").find(". "));
  return reproducer;
}

}  // namespace

std::vector<Reproducer> bundledReproducers() {
  const std::filesystem::path folder = reproducerSourceRoot() / "examples";
  if (!is_directory(folder)) throw UsageError(fmt::format("{} is missing", folder.string()));
  std::vector<Reproducer> all;
  for (const auto& path : std::set<std::filesystem::path>(std::filesystem::directory_iterator(folder), {}))
    if (path.extension() == ".cpp") all.push_back(readReproducer(path));
  return all;
}

bool Attempt::foundNoGpu() const {
  constexpr int noGpuStatus = 77;
  return process.ending.status == noGpuStatus;
}

std::string Attempt::ownOutput() const {
  std::istringstream lines(process.output);
  std::string own;
  for (std::string line; std::getline(lines, line);)
    if (!line.starts_with("cudnncheck: ") && !line.starts_with("  ")) own += line + "\n";
  return own;
}

Attempt attempt(const std::string& name, const std::string& form, const std::optional<Options>& options,
                std::chrono::seconds limit, Variables variables) {
  const CheckedRun run;
  if (options) variables.merge(run.variables(*options));
  Captured process = runCaptured({ownProgram(name), form}, variables, limit);
  return {std::move(process), run.results()};
}

Attempt recordedAttempt(const std::string& name, const std::string& form) {
  const std::string stem = reproducerSourceRoot() / "examples/recordings" / fmt::format("{}.{}", name, form);
  // The first line is the exit status.
  const std::string text = readFile(stem + ".txt");
  const size_t end = std::min(text.find('\n'), text.size());
  int64_t status = 0;
  if (!parseNumber(text.substr(0, end), 0, 255, status)) throw UsageError(fmt::format("{}.txt is no recording", stem));
  const Ending ending{static_cast<int>(status), static_cast<int>(std::max<int64_t>(status - 128, 0))};
  return {{ending, text.substr(std::min(end + 1, text.size()))}, checkTraces({stem + ".trace"}, {.overview = true})};
}

}  // namespace cudnncheck
