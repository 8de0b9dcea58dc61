// A shared library or a program on disk, read without loading it.
#pragma once

#include <elf.h>

#include <map>
#include <string>
#include <string_view>

namespace cudnncheck {

class ElfFile {
 public:
  explicit ElfFile(const std::string& path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  /// Why the loader would refuse it; empty if nothing is known against it.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Empty if it has none of that name.
  [[nodiscard]] std::string_view section(std::string_view name) const;
  /// The bytes of each function, or each object, that it exports under a name that starts so.
  [[nodiscard]] std::map<std::string, std::string_view> exports(std::string_view prefix, int type = STT_FUNC) const;
  /// Such as DT_RUNPATH. Empty if it has none.
  [[nodiscard]] std::string_view dynamicText(int64_t tag) const;
  [[nodiscard]] bool isForX86() const;
  /// The symbol of the function at that address, as the file counts them. Empty if it names none.
  [[nodiscard]] std::string functionAt(uint64_t address) const;

 private:
  /// Zeroes past the end of the file.
  template <class T>
  [[nodiscard]] T read(uint64_t offset) const;
  [[nodiscard]] Elf64_Shdr sectionHeader(size_t index) const;
  [[nodiscard]] std::string_view slice(uint64_t offset, uint64_t size) const;

  std::string_view bytes_;
  std::string problem_;
};

}  // namespace cudnncheck
