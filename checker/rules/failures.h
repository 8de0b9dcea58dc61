#pragma once

#include "checker/rules/catalog.h"

namespace cudnncheck {

/// For a failure that no check has explained.
void reportFailure(const Call& call, Findings& out);
bool isCatchAll(const Finding& finding);
bool isRefusedQuery(const Finding& finding);
/// A suspicion is dropped if cuDNN accepted a change that leaves every blamed argument as it is.
bool fitsRemedy(const Finding& finding, const Remedy* remedy);
void addRemedy(Finding& finding, const Remedy& remedy);
/// Turns the explanation of a refusal that the program expects into a note.
void markAsProbe(Finding& finding);

}  // namespace cudnncheck
