// What the option verify has seen in the data of one call, as plain values. It arrives some time after the call.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "checker/api/enums.h"
#include "checker/model/direction.h"
#include "checker/model/object.h"

namespace cudnncheck {

struct Recomputed {
  std::vector<int64_t> index;
  double got = 0, expected = 0;
  double tolerance = 0;  // infinite if a step on the way may overflow, and NaN if the element is undefined

  /// Whether another run has given what the first did.
  [[nodiscard]] bool isLike(double again) const;
  [[nodiscard]] bool isRight(double value) const;
};

/// What became of the worst element of a wrong result when its call was run again.
struct SecondRun {
  double value = 0;
  // With other engines or algorithms, until one was right.
  bool hasTriedOthers = false;
  std::string rightOther;
  std::vector<std::string> wrongOthers;
};

struct ObservedTensor {
  std::string name, label;  // as it is blamed, and in words
  DataType type{};
  std::vector<int64_t> dims;
  bool isOutput = false, isScanned = false;

  // Of the scan. Bad is NaN, infinite, or negative in a variance.
  uint64_t bad = 0, negativeInfinite = 0;
  std::vector<int64_t> firstBad;
  double badValue = 0, largest = 0;

  // Of the reference.
  uint64_t judged = 0, wrong = 0;
  std::vector<int64_t> lowestWrong, highestWrong;
  std::optional<Recomputed> worst, atFirstBad;
};

struct Observation {
  std::string function, operation, library;
  Site site = 0, path = 0;
  uint64_t sequence = 0;  // among the scanned calls of its process
  uint64_t run = 0;       // how often that path has been taken, from 1
  uint64_t configuration = 0;
  Direction direction = Direction::Forward;
  bool isOfPyTorch = false, isPadded = false;
  bool processUsesHalf = false;
  bool followsFinding = false;  // an error, or this call's own finding, may explain a NaN
  Site lastClean = 0;           // the path of the latest call whose outputs were finite
  int64_t engine = -1;
  std::vector<ObservedTensor> tensors;

  std::optional<SecondRun> secondRun;
  std::string gpu;

  /// The output whose samples are most often wrong, if any is.
  [[nodiscard]] const ObservedTensor* wrongOutput() const;
};

/// The largest magnitude in one call's first output, over its runs.
struct Magnitudes {
  std::string name;  // of its layer, or its place
  DataType type{};
  uint64_t runsPerPoint = 1;
  std::vector<double> points;  // infinite where an element was not finite

  /// Halves the number of points whenever they would be too many.
  void add(uint64_t run, double largest);
  [[nodiscard]] double largest() const;
  [[nodiscard]] double shareOfLimit() const;
};

/// The largest finite number of a floating-point type.
double limitOf(DataType type);

/// What the option verify has covered.
struct Coverage {
  uint64_t scannedCalls = 0, recomputedCalls = 0, recomputedConfigurations = 0;
  std::map<std::string, uint64_t> otherConfigurations, unscannedCalls;  // by the reason
  double closest = 0;                  // the largest share of its tolerance that a right sample has used
  std::vector<Magnitudes> magnitudes;  // only for an HTML report or a trace

  Coverage& operator+=(const Coverage& other);
};

}  // namespace cudnncheck
