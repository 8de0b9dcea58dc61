// What a report can draw for a finding.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace cudnncheck {

struct Figure {
  struct Bounds {
    std::string name;
    int64_t needed = 0, available = 0;  // bytes
  };
  struct Shape {
    std::string name, type;
    std::vector<int64_t> dims;
    std::set<size_t> odd;  // the axes that do not fit
  };
  struct Step {
    std::string name;
    std::vector<std::string> inputs, outputs;  // "uid 2"
  };
  /// Where the wrong samples of an output lie, along each axis.
  struct Spread {
    std::string name;
    std::vector<int64_t> dims, lowest, highest;
  };

  std::vector<Bounds> bounds;
  std::vector<Shape> shapes;
  std::vector<Step> graph;
  std::string network;  // as its WeightMap names it
  std::vector<Spread> spreads;
};

}  // namespace cudnncheck
