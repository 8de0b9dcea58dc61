#include "worker/own_calls/own_call.h"

#include <sstream>

#include "reports/trace_reader.h"

namespace cudnncheck {

OwnedCall lastCallIn(const std::string& trace) {
  std::istringstream input(trace);
  std::optional<OwnedCall> last;
  trace::check(input, "the request", {.observer = [&](const CheckedCall& checked, const History& /*history*/) {
                 last.emplace(checked.call);
               }});
  if (!last) throw std::runtime_error("the request has no call");
  return std::move(*last);
}

}  // namespace cudnncheck
