// Words and numbers as users type them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace cudnncheck {

inline constexpr size_t longestName = 64;  // of what is compared with names
inline constexpr std::string_view blanks = " \t\r\n";

/// How many letters must be added, dropped or changed.
size_t editDistance(std::string_view from, std::string_view to);
/// The candidate that takes the fewest edits to reach.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);
/// Whether it is a decimal number in that range, which `number` then receives.
bool parseNumber(std::string_view text, int64_t least, int64_t most, int64_t& number);
std::string_view trimmed(std::string_view text);
/// Lower case, with no space around it.
std::string normalised(std::string_view word);

/// The id, or the pattern of ids, that is meant by "Freed_Memory".
std::string ruleIdOf(std::string_view typed);
/// The message for a word that names no rule.
std::string noSuchRule(std::string_view typed);

}  // namespace cudnncheck
