// The rules that need the option deep.
#pragma once

#include "checker/deep/device_state.h"
#include "checker/rules/memory.h"

namespace cudnncheck {

// Before a call is forwarded.
void checkStreamIsAlive(const Call& call, const DeviceState& state, Findings& out);
void checkInputsWereWritten(const Call& call, std::span<const BufferUse> uses, const DeviceState& state, Findings& out);
void checkSavedBuffers(const Call& call, std::span<const BufferUse> uses, const DeviceState& state, Findings& out);
void checkIndices(const Call& call, Findings& out);
/// Adds where their memory was allocated and freed to the findings that blame a pointer.
void addOrigins(const Call& call, const DeviceState& state, std::vector<Finding>& findings);
/// After it has succeeded.
void checkOutputsAreFinite(const Call& call, std::span<const BufferUse> uses, DeviceState& state, Findings& out);
bool isFirstNonFinite(const Finding& finding);

/// As a finding of the later of the two.
Finding reportRace(const Race& race, const SiteNamer& nameSite);

// Before the event is applied.
std::vector<Finding> checkLaunch(const Event& launch, const DeviceState& state);
std::vector<Finding> checkGraphLaunch(const Event& launch, const DeviceState& state);
Finding reportFault(const Event& fault, const DeviceState& state, const SiteNamer& nameSite);

std::vector<Finding> noteMemoryLeaks(const DeviceState& state);

/// For what is no call of cuDNN or cuBLAS.
inline Finding findingAt(Site site, const Rule& rule, std::string function, std::string message, std::string fix) {
  Finding finding{std::string(rule.id), rule.severity, std::move(function), {}, std::move(message), {}, std::move(fix)};
  finding.site = site;
  return finding;
}

}  // namespace cudnncheck
