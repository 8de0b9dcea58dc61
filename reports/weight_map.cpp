#include "reports/weight_map.h"

#include <fmt/format.h>

#include "reports/text.h"

namespace cudnncheck {

std::string weightMapText(const WeightMap& map, std::string_view margin) {
  std::string text = fmt::format("{0}Weights of the {1}{2}\n{0}{3}: {4}\n{0}Elements: {5} = {6}\n{0}Bytes: {7}\n",
                                 margin, map.network, map.setAt.empty() ? "" : ", set at " + printable(map.setAt),
                                 map.biasMode, map.biasRemark, map.formula, map.elements, map.bytes);
  const auto addRow = [&](const auto&... cells) {
    text += fmt::format("{}{:>10} {:>10}  {:<10} {:<17} {:<7} {:<13} {:>11} {:>10}\n", margin, cells...);
  };
  if (!map.pieces.empty()) addRow("offset", "bytes", "layer", "piece", "gate", "shape", "pseudoLayer", "linLayerID");
  for (const WeightPiece& piece : map.pieces)
    addRow(piece.offset, piece.bytes, fmt::format("{}{}", piece.layer, piece.reverse ? " reverse" : ""), piece.kind,
           piece.gate, fmt::format("[{}, {}]", piece.rows, piece.columns), piece.pseudoLayer, piece.linLayerId);
  return text;
}

}  // namespace cudnncheck
