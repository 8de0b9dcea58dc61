#include "checker/model/words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace cudnncheck {

std::string listed(std::span<const int64_t> values) {
  constexpr size_t shown = 16;
  if (values.size() <= shown) return fmt::format("[{}]", fmt::join(values, ", "));
  return fmt::format("[{}, and {} more]", fmt::join(values.first(shown), ", "), values.size() - shown);
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joinedWithAnd(std::span<const std::string> words) {
  if (words.size() < 2) return words.empty() ? "" : words.front();
  return fmt::format("{} and {}", fmt::join(words.first(words.size() - 1), ", "), words.back());
}

std::string durationText(double seconds) {
  if (seconds >= 999.5) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995 || seconds == 0) return fmt::format("{:.3g} s", seconds);
  return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.3g} us", seconds * 1e6);
}

std::string bytesText(int64_t bytes) {
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1000) return counted(bytes, "byte");
  size_t unit = 0;
  double size = static_cast<double>(bytes) / 1024;
  for (; size >= 999.5; size /= 1024) ++unit;
  return fmt::format("{:.3g} {}", size, units.at(unit));
}

}  // namespace cudnncheck
