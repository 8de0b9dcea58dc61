// HTML in which text stays text: every value that is put into it is escaped, unless it is Markup itself.
#pragma once

#include <fmt/format.h>

#include <string>

namespace cudnncheck {

struct Markup {
  std::string text;

  Markup& operator+=(const Markup& more) {
    text += more.text;
    return *this;
  }
};

inline std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos)
      safe += fmt::format("&#{};", static_cast<int>(letter));
    else
      safe += static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t' ? '?' : letter;
  }
  return safe;
}

inline const std::string& escaped(const Markup& markup) { return markup.text; }

template <class Number>
Number escaped(Number number) requires std::is_arithmetic_v<Number> {
  return number;
}

/// `pattern` must be a literal.
template <size_t size, class... Values>
Markup markup(const char (&pattern)[size], const Values&... values) {
  return [&](const auto&... safe) {
    return Markup{fmt::vformat(pattern, fmt::make_format_args(safe...))};
  }(escaped(values)...);
}

template <class Texts>
Markup listItems(const Texts& texts) {
  Markup items;
  for (const auto& text : texts) items += markup("<li>{}</li>", text);
  return items;
}

}  // namespace cudnncheck
