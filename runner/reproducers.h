// The bundled reproducers, and what happens when one is run.
#pragma once

#include <optional>

#include "checker/report.h"
#include "reports/options.h"
#include "runner/child.h"

namespace cudnncheck {

/// As the comment at the top of its source describes it.
struct Reproducer {
  std::string name;
  std::string title, description;  // the first sentence, and all of them
  std::set<std::string> rules;     // that its faulty form draws; none if it has no such form
  bool needsDeep = false;
};

std::vector<Reproducer> bundledReproducers();

struct Attempt {
  Captured process;
  Report report;  // empty unless it was checked

  [[nodiscard]] bool foundNoGpu() const;
  /// Without what cudnncheck printed.
  [[nodiscard]] std::string ownOutput() const;
};

/// `form` is "faulty" or "fixed". Without options, it runs without cudnncheck.
Attempt attempt(const std::string& name, const std::string& form, const std::optional<Options>& options,
                std::chrono::seconds limit, Variables variables = {});
/// The same from a run on a GPU. Its process holds the output without cudnncheck, and its report comes from a trace.
Attempt recordedAttempt(const std::string& name, const std::string& form);

}  // namespace cudnncheck
