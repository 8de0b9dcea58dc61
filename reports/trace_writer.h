// The lines of a trace. docs/reports.md describes them.
#pragma once

#include <string>

#include "checker/deep/event.h"
#include "checker/model/graph/searches.h"
#include "checker/report.h"

namespace cudnncheck::trace {

inline constexpr int formatVersion = 1;
inline constexpr std::string_view fileSuffix = ".trace";

/// "HOST-rankN-PID".
std::string fileStemOf(const Process& process);

/// `saved` is the one finding for which the trace was made, if it was.
std::string header(const Process& process, const Finding* saved = nullptr);
std::string environment(std::string_view fact);
std::string library(const Library& library);
std::string caveat(std::string_view caveat);
std::string loss(std::string_view loss);
/// Precedes the record of a call or a return that draws a finding, with a site that stands for its whole stack.
std::string through(Site path);
/// Precedes the first call from that site.
std::string site(Site site, const Stack& frames);
std::string event(const Event& event);
std::string observation(const Observation& seen);
std::string coverage(const Coverage& covered);
std::string profile(const Profile& profile);
void appendEntry(std::string& text, const Call& call);
void appendReturn(std::string& text, const Call& call);
/// The process is ending in good order, with these graphs that have never run.
std::string end(int exitStatus, std::span<const PlanSearch> failed = {});
/// Follows the record that drew a new finding.
std::string stack(const Call& call, const Stack& frames);

}  // namespace cudnncheck::trace
