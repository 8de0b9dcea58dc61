// Gathers the facts about an installation, for the preload and for `cudnncheck doctor`.
#pragma once

#include <set>

#include "checker/installation.h"

namespace cudnncheck {

/// The sub-libraries that export cuDNN 9's functions come first among its parts.
inline constexpr size_t partsWithFunctions = 4;

/// What the loaded libcudnn.so at `path` would open. It loads nothing. `thoroughly` reads the large files through.
Installation inspectCudnn(const std::string& path, bool thoroughly);
/// Adds the helpers, once `cudaVersion` is known.
void findHelpers(Installation& installation);
std::set<std::string> functionsOf(const Component& part);

/// It opens the driver and starts it, but creates no context.
DriverState inspectDriver(bool withFreeMemory);

}  // namespace cudnncheck
