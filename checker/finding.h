#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checker/figure.h"
#include "checker/model/remedy.h"

namespace cudnncheck {

enum class Severity : uint8_t { Error, Warning, Note };

constexpr std::string_view severityName(Severity severity) {
  if (severity == Severity::Error) return "error";
  return severity == Severity::Warning ? "warning" : "note";
}

/// What the library itself does about a mistake.
enum class Reaction : uint8_t { Refuses, MayAccept, CannotSee };

struct Rule {
  std::string_view id;  // never changes once released
  Severity severity;
  std::string_view title;
  std::string_view explanation;
  std::string_view source;
  Reaction reaction = Reaction::Refuses;
};

struct Frame {
  std::string function;
  std::string file;
  int line = 0;
  std::string module;
  uint64_t offset = 0;           // within the module
  std::string layer;             // the path of the torch.nn.Module or JAX operation that it runs, if any
  bool isOfForwardPass = false;  // it stands in for the Python frames that the backward pass lacks
};

using Stack = std::vector<Frame>;

/// Another place in the program that has a part in a finding.
struct RelatedStack {
  std::string what;  // "allocated", "freed"
  uint64_t site = 0;
  Stack stack;
};

/// An earlier call, in words.
struct CallSummary {
  std::string function, site;
  uint32_t thread = 0;
  std::string status;
  std::vector<std::string> settings;
};

/// What advice on speed promises.
struct Gain {
  double seconds = 0, secondsAfterwards = 0;  // of the calls that it concerns
  double share = 0;                           // of the run, that it would save
};

struct Finding {
  std::string rule;
  Severity severity = Severity::Error;
  std::string function;
  std::vector<std::string> arguments;  // the guilty ones
  std::string message;
  std::vector<std::string> details;
  std::string fix;
  uint64_t count = 1;
  Stack stack;
  std::optional<Remedy> confirmed;
  std::vector<RelatedStack> related;

  std::string operation;  // what its graph computes, if it has one
  std::optional<Gain> gain;
  Figure figure;
  std::vector<CallSummary> callsBefore;  // only for an HTML report
  std::set<int64_t> ranks;               // of a parallel job
  std::string suppressedBy;
  bool isUnseen = false;  // it was printed where the user of `cudnncheck run` may not look, such as a test's capture

  size_t trace = 0;   // among those that were read
  uint64_t call = 0;  // its number there; 0 if no call drew it
  uint64_t site = 0;
  uint64_t path = 0;      // a site that stands for the whole stack; 0 if that was not taken
  uint64_t planSite = 0;  // a wrapper runs all plans from one site, so they are told apart by where they were built
  uint64_t cause = 0;     // findings of one rule with one cause are one mistake, wherever they show; 0 if there is none

  [[nodiscard]] bool isSuppressed() const { return !suppressedBy.empty(); }
  /// Advice on speed is printed with the profile instead.
  [[nodiscard]] bool isPrinted(bool withNotes) const { return isSerious() || (withNotes && !isSuppressed() && !gain); }
  [[nodiscard]] bool isSerious() const { return severity != Severity::Note && !isSuppressed(); }
};

}  // namespace cudnncheck
