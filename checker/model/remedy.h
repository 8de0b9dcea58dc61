// What the search for a fix has found, as plain values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cudnncheck {

/// One setting of one argument, and its new value.
struct Edit {
  std::string argument;
  /// docs/fixes.md lists these.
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
  std::vector<std::string> kinds;  // of the changes that were tried
  std::string limit;               // a sentence, if a smaller size is accepted with no other change

  [[nodiscard]] bool isFound() const { return !changes.empty(); }
};

}  // namespace cudnncheck
