// What the command and the program `rerun` say to each other, one line at a time.
#pragma once

#include "checker/model/call.h"
#include "checker/profile/rerun.h"

namespace cudnncheck {

/// Why that call, or the graph that it builds or runs, cannot be run again on seeded data. Empty if it can.
std::string_view whyNoRerun(const Call& call);
/// Gives the request its trace and its scalars.
void describeForRerun(const Call& call, RerunRequest& request);

std::string requestLine(const RerunRequest& request);
RerunRequest parseRequest(std::string_view line);
std::string rerunLine(const Rerun& rerun);
Rerun parseRerun(std::string_view line);

}  // namespace cudnncheck
