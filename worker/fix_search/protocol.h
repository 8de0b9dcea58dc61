// What the library and the program fix-search agree on.
//
//   fix-search GPU LIBRARY...
//
// Its standard input is a socket. A request is the trace of one refused call, or of the building of one graph, whose
// finalizing succeeds if the graph has had a plan. An answer is a Remedy in JSON, or else
// words that say why there can be none. Each ends with a zero byte.
#pragma once

#include <chrono>

namespace cudnncheck::protocol {

inline constexpr char endOfMessage = '\0';

/// No further configuration is tried after this long.
inline constexpr std::chrono::seconds longestSearch{2};
/// The same for a graph, whose every plan may be compiled.
inline constexpr std::chrono::seconds longestGraphSearch{6};
/// It ends itself if its start, or a request, takes this long.
inline constexpr std::chrono::seconds longestExchange{15};
/// And if no request comes for this long.
inline constexpr std::chrono::seconds longestIdleness{3};

}  // namespace cudnncheck::protocol
