#include "checker/model/direction.h"

#include "checker/model/call.h"
#include "checker/model/graph/graph.h"

namespace cudnncheck {

Direction directionOf(const Call& call) {
  if (call.function->api == Api::Cublas) return Direction::Unknown;
  if (!call.graph) return call.function->isBackward() ? Direction::Backward : Direction::Forward;
  if (call.graph->attention) return call.graph->attention->isBackward ? Direction::Backward : Direction::Forward;
  Direction direction = Direction::Forward;
  for (const Operation& operation : call.graph->operations) {
    if (operation.port("DY") || operation.port("DYDESC")) return Direction::Backward;
    if (operation.kind == BackendKind::MatmulOperation) direction = Direction::Unknown;
  }
  return direction;
}

}  // namespace cudnncheck
