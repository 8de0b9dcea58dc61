#pragma once

#include "interpose/hooks/binding.h"
#include "interpose/verify/workplace.h"

namespace cudnncheck::verify {

/// Runs a call that has just returned again, into memory of our own, and returns one element of the output that is the
/// reference's buffer number `output`. Nothing if that cannot be done, or could not be compared with the first run.
std::optional<double> runAgain(const Call& call, Binding& library, const Job& job, size_t output,
                               std::span<const int64_t> index);

}  // namespace cudnncheck::verify
