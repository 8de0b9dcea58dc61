// What differs between two installations of cuDNN, or between two recorded runs.
#pragma once

#include "checker/profile/rerun.h"
#include "checker/report.h"

namespace cudnncheck {

/// A configuration or a finding, in words.
struct Subject {
  std::string name;
  std::vector<std::string> details;
};

struct Difference {
  std::string_view kind;  // never changes once released
  bool isRegression = false;
  Subject subject;
  std::string before, after;
};

struct Comparison {
  std::string before, after;
  uint64_t configurations = 0;  // that were compared
  std::vector<Difference> differences;
  std::map<std::string, uint64_t> notCompared;  // by the reason
  std::vector<std::string> remarks;
  double tolerance = 0;  // the share by which a time may grow

  [[nodiscard]] size_t regressionCount() const;
  /// Regressions first, and each kind together.
  void sort();

  /// Beyond the tolerance, and beyond what the clock can tell.
  [[nodiscard]] bool isSlower(double seconds, double than) const;
  void addTimes(const Subject& subject, double secondsBefore, double secondsAfter);
  void addEngines(const Subject& subject, const Rerun& old, const Rerun& now);
  /// Of one configuration under both installations.
  void add(const Subject& subject, const Rerun& old, const Rerun& now);
  /// Of two runs whose reports list their configurations.
  void add(const Report& old, const Report& now);
};

}  // namespace cudnncheck
