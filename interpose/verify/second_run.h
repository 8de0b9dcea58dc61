#pragma once

#include "interpose/hooks/binding.h"
#include "interpose/verify/workplace.h"

namespace cudnncheck::verify {

/// Runs a call that has just returned a wrong result again, into memory of our own. If that gives the same, it tries
/// the other engines or algorithms. Nothing if it cannot be run, or could not be compared with the first run.
std::optional<SecondRun> runAgain(const Call& call, Binding& library, const Job& job, const Observation& seen);

struct Replacement {
  const Argument* argument;
  std::string_view bytes;
};

/// Whether the worst element is wrong in the same way with those inputs. One that the call also writes stays as it is.
bool isWrongAgainWith(std::span<const Replacement> inputs, const Call& call, Binding& library, const Job& job,
                      const Observation& seen);

}  // namespace cudnncheck::verify
