// Which elements of a call's inputs one element of its output depends on.
#pragma once

#include "reference/reference.h"

namespace cudnncheck::reference {

/// For each buffer, whether each of its elements is read.
using Dependencies = std::vector<std::vector<bool>>;

/// Recomputes that element of the buffer `output` on the CPU, to see what is read. `buffers` lie on the host, and the
/// outputs among them have no span. Gives nothing if that would take long, or if it does not give the expected value.
std::optional<Dependencies> dependenciesOf(const Reference& reference, std::span<const Buffer> buffers,
                                           std::span<const double> scalars, size_t output, const Recomputed& element);

}  // namespace cudnncheck::reference
