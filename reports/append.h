// For text that is written for every call, where parsing a format string would take longer than the rest.
#pragma once

#include <fmt/format.h>

#include <string>

namespace cudnncheck {

template <class Piece>
void appendPiece(std::string& text, const Piece& piece) {
  if constexpr (std::is_integral_v<Piece> && !std::is_same_v<Piece, char>) {
    const fmt::format_int digits(piece);
    text.append(digits.data(), digits.size());
  } else if constexpr (std::is_array_v<Piece>) {
    text.append(piece, sizeof piece - 1);
  } else {
    text += piece;
  }
}

/// Literals, strings, letters and integers.
template <class... Pieces>
void append(std::string& text, const Pieces&... pieces) {
  (appendPiece(text, pieces), ...);
}

}  // namespace cudnncheck
