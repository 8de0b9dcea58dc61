#include "reports/html/source_lines.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "reports/typed_words.h"

namespace cudnncheck {
namespace {

/// A trace may come from anyone, and must not get other files into a page that is then passed on.
bool isSourceFile(const std::filesystem::path& path) {
  constexpr uintmax_t largest = 8 << 20;
  std::error_code unreadable;
  const std::string ending = normalised(std::filesystem::canonical(path, unreadable).extension().string());
  const auto known = {".c",   ".cc",  ".cpp", ".cxx", ".cu", ".cuh", ".h",  ".hh",
                      ".hpp", ".inl", ".py",  ".pyx", ".rs", ".go",  ".jl", ".f90"};
  return std::find(known.begin(), known.end(), ending) != known.end() &&
         std::filesystem::file_size(path, unreadable) <= largest;
}

std::vector<std::string> readSource(const std::filesystem::path& path) {
  constexpr size_t longestShown = 240;
  std::vector<std::string> lines;
  if (!isSourceFile(path)) return lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);)
    lines.push_back(line.substr(0, std::min(line.find('\r'), longestShown)));
  return lines;
}

}  // namespace

Markup SourceLines::around(const Frame& frame) {
  constexpr int64_t reach = 3;
  const auto [entry, isNew] = files_.try_emplace(frame.file);
  if (isNew) entry->second = readSource(std::filesystem::path(root_) / frame.file);
  const std::vector<std::string>& lines = entry->second;
  if (frame.line < 1 || frame.line > std::ssize(lines)) return {};
  Markup quoted;
  for (int64_t number = std::max<int64_t>(frame.line - reach, 1);
       number <= std::min(frame.line + reach, std::ssize(lines)); ++number)
    quoted += markup("<{0}><i>{1}</i>{2}\n</{0}>", number == frame.line ? "mark" : "span", number,
                     lines[static_cast<size_t>(number - 1)]);
  return markup(
      R"(<figure><figcaption>{}:{}</figcaption><pre class="source" tabindex="0"><code>{}</code></pre></figure>)",
      frame.file, frame.line, quoted);
}

}  // namespace cudnncheck
