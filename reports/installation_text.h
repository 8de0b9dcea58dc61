// An installation in words.
#pragma once

#include "checker/installation.h"

namespace cudnncheck {

/// One for the driver and one for each GPU; none unless the driver has started.
std::vector<std::string> machineLines(const DriverState& driver);
/// Its parts and helpers. Parts that lie beside libcudnn.so and have its version share one line.
std::vector<std::string> componentLines(const Installation& installation);

}  // namespace cudnncheck
