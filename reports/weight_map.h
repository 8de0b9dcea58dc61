#pragma once

#include <string>

#include "checker/model/rnn.h"

namespace cudnncheck {

/// The map of an RNN's weight space as a table, with each line indented by `margin`.
std::string weightMapText(const WeightMap& map, std::string_view margin = {});

}  // namespace cudnncheck
