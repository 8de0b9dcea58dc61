// What the search for a fix has found, as plain values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cudnncheck {

/// One setting of one argument, and its new value.
struct Edit {
  std::string argument;
  /// "value" for the argument itself, "buffer" to allocate it, "dim0" and so on for a tensor's dimensions, or the name
  /// of a parameter of the descriptor's setter.
  std::string setting;
  int64_t value = 0;
  std::string name;  // of the value, if it is an enum's
};

struct Remedy {
  int64_t tried = 0;     // configurations
  bool complete = true;  // false if time ran out
  std::string library;   // "cuDNN 9.19.0"
  std::string gpu;
  std::vector<std::string> changes;  // in words; empty if nothing was accepted
  std::vector<Edit> edits;
  std::vector<std::string> needs;  // in words: the spaces that must grow as a consequence

  [[nodiscard]] bool isFound() const { return !changes.empty(); }
};

}  // namespace cudnncheck
