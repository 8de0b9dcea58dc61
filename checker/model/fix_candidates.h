// The configurations near a refused call, for cuDNN to be asked about.
#pragma once

#include "checker/model/call.h"

namespace cudnncheck {

/// What a person would think of as one change, such as a layout for all tensors.
struct Change {
  /// In the order in which they are tried. From `Size` on, the call computes something else.
  enum Kind : uint8_t {
    Alignment,
    Flag,
    Algorithm,
    Math,
    Mode,
    Precision,
    Layout,
    Type,
    Padding,
    Size,
    Operation,
    Fusion
  };

  Kind kind;
  std::string text;
  std::vector<Edit> edits;
};

using Candidate = std::vector<Change>;

/// Both are sorted by kind.
std::vector<Change> possibleChanges(const Call& call);
std::vector<Change> possibleChanges(const Graph& graph);

/// Single changes, then pairs, and so on up to `most` together. Either all of them keep what is computed, or each has
/// one that does not.
std::vector<Candidate> combinationsOf(const std::vector<Change>& changes, size_t most, bool keepsResult);

/// Their kinds in words: "layout", "data type".
std::vector<std::string> kindsOf(const std::vector<Change>& changes);

/// Equal for calls that cuDNN must answer alike: their settings, scalars and alignments are the same.
uint64_t searchKey(const Call& call);

}  // namespace cudnncheck
