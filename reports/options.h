// The settings of a checked run. One table defines both CUDNNCHECK_OPTIONS and the flags of `cudnncheck run`.
#pragma once

#include <unistd.h>
#include <array>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/report.h"

namespace cudnncheck {

enum class OnError : uint8_t { Continue, Skip, Abort, Trap };
enum class Colour : uint8_t { Auto, Always, Never };

struct Options {
  std::string log;
  std::string trace;
  std::string save;
  std::string json;
  std::string html;
  std::string sarif;
  std::string timeline;
  std::string suppressions;
  std::string genSuppressions;
  OnError onError = OnError::Continue;
  int64_t exitCode = 0;  // 0: the program's own
  Colour colour = Colour::Auto;
  bool notes = false;
  bool exactBounds = false, jaxNames = false;
  bool deep = false;
  bool verify = false, verifyAll = false, saveData = false;
  bool profile = false;
  bool failOnWarnings = false;
  bool allowNoCalls = false;
  int64_t fixSeconds = 20, profileSeconds = 30;

  [[nodiscard]] bool verifies() const { return verify || verifyAll || saveData; }
  [[nodiscard]] bool profiles() const { return profile || !timeline.empty(); }
  /// Why these options do not go together; empty if they do.
  [[nodiscard]] std::string_view conflict() const;
  /// The files that are written from the finished report.
  [[nodiscard]] std::array<std::string, 5> reportPaths() const {
    return {json, html, sarif, timeline, genSuppressions};
  }
  /// For the exit status.
  [[nodiscard]] bool failsFor(const Finding& finding) const;
  [[nodiscard]] bool failsFor(const Report& report) const;
  void resolvePathsFrom(const std::string& folder);
};

struct OptionSpec {
  std::string_view name;
  std::string_view placeholder;  // empty for a switch
  std::string_view help;
  bool shapesOutput;  // `cudnncheck report` takes it too
  /// Throws std::invalid_argument, saying what would be right.
  void (*set)(Options&, std::string_view value);
  std::string (*get)(const Options&);
};

std::span<const OptionSpec> optionSpecs();

/// Applies `name=value:name=value`. Returns a sentence for each part that it had to ignore.
std::vector<std::string> parseOptions(std::string_view text, Options& options);
/// The inverse: the options that are not at their defaults.
std::string formatOptions(const Options& options);

/// Whether text for that file descriptor should be coloured.
bool wantsColour(Colour colour, int descriptor = STDERR_FILENO);

}  // namespace cudnncheck
