// What is wrong with an installation. The preload and `cudnncheck doctor` share these.
#pragma once

#include "checker/installation.h"
#include "checker/rules/findings.h"

namespace cudnncheck {

/// Of the components, it judges only those that are needed. The findings have no function yet.
std::vector<Finding> diagnose(const Installation& installation);
Finding reportFailedSelfTest(std::string_view test, std::string_view outcome);

/// If the call has facts about the installation.
void checkInstallation(const Call& call, Findings& out);

}  // namespace cudnncheck
