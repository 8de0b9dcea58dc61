#include "reports/typed_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>
#include <utility>

#include "checker/rules/catalog.h"

namespace cudnncheck {
size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column <= to.size(); ++column) {
      const size_t best =
          std::min({row[column] + 1, row[column - 1] + 1, diagonal + (letter == to[column - 1] ? 0 : 1)});
      diagonal = std::exchange(row[column], best);
    }
  }
  return row.back();
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool parseNumber(std::string_view text, int64_t least, int64_t most, int64_t& number) {
  text = trimmed(text);
  int64_t parsed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), parsed);
  if (error != std::errc{} || end != text.end() || parsed < least || parsed > most) return false;
  number = parsed;
  return true;
}

std::string normalised(std::string_view word) {
  std::string lower(trimmed(word));
  std::transform(lower.begin(), lower.end(), lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  word = word.substr(0, longestName);
  return *std::min_element(candidates.begin(), candidates.end(), [&](std::string_view a, std::string_view b) {
    return editDistance(word, a) < editDistance(word, b);
  });
}

std::string ruleIdOf(std::string_view typed) {
  std::string id = normalised(typed);
  std::replace(id.begin(), id.end(), '_', '-');
  return id;
}

std::string noSuchRule(std::string_view typed) {
  std::vector<std::string_view> ids;
  for (const Rule* rule : catalog().rules) ids.push_back(rule->id);
  return fmt::format("there is no rule '{}'; did you mean '{}'?", typed, nearest(ruleIdOf(typed), ids));
}

}  // namespace cudnncheck
