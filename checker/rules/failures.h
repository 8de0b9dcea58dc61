#pragma once

#include "checker/rules/catalog.h"

namespace cudnncheck {

extern const Rule unsupportedConfiguration;
extern const Rule callFailed;

/// For a failure that no check has explained.
void reportFailure(const Call& call, Findings& out);
bool isCatchAll(const Finding& finding);
bool isRefusedQuery(const Finding& finding);
/// A suspicion is dropped if cuDNN accepted a change that leaves every blamed argument as it is.
bool fitsRemedy(const Finding& finding, const Remedy* remedy);
/// `isGuess` says that the finding's fix rests on nothing, and must not outlive a search that has tried it.
void addRemedy(Finding& finding, const Remedy& remedy, bool isGuess);
/// The first few tensors in memory that it changes.
void blameEdited(const Graph& graph, const Remedy& remedy, Findings& out);
/// Turns the explanation of a refusal that the program expects into a note.
void markAsProbe(Finding& finding);

}  // namespace cudnncheck
