#include "installation/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

namespace cudnncheck {

std::string_view ElfFile::slice(uint64_t offset, uint64_t size) const {
  return offset < bytes_.size() ? bytes_.substr(offset, size) : std::string_view();
}

template <class T>
T ElfFile::read(uint64_t offset) const {
  T value{};
  slice(offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

ElfFile::ElfFile(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status {};
  if (descriptor < 0 || fstat(descriptor, &status) != 0) problem_ = std::generic_category().message(errno);
  const auto size = static_cast<size_t>(status.st_size);
  void* mapped = size == 0 ? MAP_FAILED : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (descriptor >= 0) close(descriptor);
  if (mapped == MAP_FAILED && size != 0) return;  // which says nothing of the file
  if (mapped != MAP_FAILED) bytes_ = {static_cast<const char*>(mapped), size};
  if (!problem_.empty()) return;

  const auto header = read<Elf64_Ehdr>(0);
  if (!bytes_.starts_with(ELFMAG)) problem_ = "it is no shared library";
  for (size_t index = 0; problem_.empty() && index < header.e_phnum; ++index) {
    const auto segment = read<Elf64_Phdr>(header.e_phoff + index * sizeof(Elf64_Phdr));
    if (segment.p_type == PT_LOAD && slice(segment.p_offset, segment.p_filesz).size() != segment.p_filesz)
      problem_ = "the file is cut short";
  }
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

Elf64_Shdr ElfFile::sectionHeader(size_t index) const {
  return read<Elf64_Shdr>(read<Elf64_Ehdr>(0).e_shoff + index * sizeof(Elf64_Shdr));
}

std::string_view ElfFile::section(std::string_view name) const {
  const auto header = read<Elf64_Ehdr>(0);
  for (size_t index = 0; problem_.empty() && index < header.e_shnum; ++index) {
    const Elf64_Shdr found = sectionHeader(index);
    const std::string_view own = slice(sectionHeader(header.e_shstrndx).sh_offset + found.sh_name, name.size() + 1);
    if (own.starts_with(name) && own.ends_with('\0')) return slice(found.sh_offset, found.sh_size);
  }
  return {};
}

std::map<std::string, std::string_view> ElfFile::exports(std::string_view prefix, int type) const {
  const auto header = read<Elf64_Ehdr>(0);
  std::map<std::string, std::string_view> functions;
  for (size_t index = 0; problem_.empty() && index < header.e_shnum; ++index) {
    const Elf64_Shdr table = sectionHeader(index);
    if (table.sh_type != SHT_DYNSYM) continue;
    const uint64_t names = sectionHeader(table.sh_link).sh_offset, size = slice(table.sh_offset, table.sh_size).size();
    for (uint64_t at = 0; at < size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(table.sh_offset + at);
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != type) continue;
      const std::string_view name = slice(names + symbol.st_name, 256);
      if (!name.starts_with(prefix)) continue;
      const Elf64_Shdr home = sectionHeader(symbol.st_shndx);
      functions[std::string(name.substr(0, name.find('\0')))] =
          slice(symbol.st_value - home.sh_addr + home.sh_offset, symbol.st_size);
    }
  }
  return functions;
}

std::string_view ElfFile::dynamicText(int64_t tag) const {
  const std::string_view texts = section(".dynstr");
  for (std::string_view rest = section(".dynamic"); rest.size() >= sizeof(Elf64_Dyn);
       rest.remove_prefix(sizeof(Elf64_Dyn))) {
    Elf64_Dyn entry;
    std::memcpy(&entry, rest.data(), sizeof entry);
    if (const size_t start = entry.d_un.d_val; entry.d_tag == tag && start < texts.size())
      return texts.substr(start, texts.find('\0', start) - start);
  }
  return {};
}

bool ElfFile::isForX86() const { return read<Elf64_Ehdr>(0).e_machine == EM_X86_64; }

std::string ElfFile::functionAt(uint64_t address) const {
  for (const auto& [table, strings] : {std::pair{".symtab", ".strtab"}, {".dynsym", ".dynstr"}}) {
    const std::string_view names = section(strings);
    for (std::string_view rest = section(table); rest.size() >= sizeof(Elf64_Sym);
         rest.remove_prefix(sizeof(Elf64_Sym))) {
      Elf64_Sym symbol;
      std::memcpy(&symbol, rest.data(), sizeof symbol);
      if (address - symbol.st_value < symbol.st_size && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC &&
          symbol.st_name < names.size())
        return std::string(names.substr(symbol.st_name, names.find('\0', symbol.st_name) - symbol.st_name));
    }
  }
  return {};
}

}  // namespace cudnncheck
