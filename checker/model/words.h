// Numbers and lists as messages spell them.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace cudnncheck {

/// "[1, 2, 3]", cut short if long.
std::string listed(std::span<const int64_t> values);
/// "1 byte", "2 bytes".
std::string counted(int64_t count, std::string_view noun);
/// "a, b and c".
std::string joinedWithAnd(std::span<const std::string> words);
/// "1.25 ms".
std::string durationText(double seconds);
/// "12.5 MiB".
std::string bytesText(int64_t bytes);

}  // namespace cudnncheck
