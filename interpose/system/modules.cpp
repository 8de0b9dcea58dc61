#include "interpose/system/modules.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <span>

#include "installation/module_list_lock.h"
#include "interpose/system/host_memory.h"
#include "interpose/system/lock_rule.h"

namespace cudnncheck {
namespace {

template <class T>
const T* dynamicTable(const Module& module, int64_t tag) {
  for (const auto* entry = module.dynamic; entry && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != tag) continue;
    // The loader relocates it only where the section is writable. gVisor's vDSO is linked above where it lies.
    const uint64_t address = entry->d_un.d_ptr;
    return reinterpret_cast<const T*>(module.holds(address) ? address : module.base + address);
  }
  return nullptr;
}

/// ELF does not store the number of dynamic symbols; it follows from the hash table.
size_t symbolCount(const Module& module) {
  if (const auto* classic = dynamicTable<uint32_t>(module, DT_HASH)) return classic[1];
  const auto* header = dynamicTable<uint32_t>(module, DT_GNU_HASH);
  if (!header) return 0;
  const uint32_t firstHashed = header[1];
  const std::span buckets(header + 4 + header[2] * (sizeof(ElfW(Addr)) / 4), header[0]);
  uint32_t last = *std::max_element(buckets.begin(), buckets.end());
  if (last < firstHashed) return firstHashed;
  for (const uint32_t* chain = buckets.data() + buckets.size(); (chain[last - firstHashed] & 1) == 0;) ++last;
  return last + 1;
}

Module describe(const dl_phdr_info& info) {
  Module module{info.dlpi_name, info.dlpi_addr, UINT64_MAX, 0};
  for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    const uint64_t start = module.base + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) module.dynamic = reinterpret_cast<const ElfW(Dyn)*>(start);
    if (segment.p_type != PT_LOAD) continue;
    module.begin = std::min(module.begin, start);
    module.end = std::max(module.end, start + segment.p_memsz);
  }
  return module;
}

}  // namespace

std::string_view Module::soname() const {
  const char* strings = dynamicTable<char>(*this, DT_STRTAB);
  for (const auto* entry = dynamic; strings && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_SONAME) return strings + entry->d_un.d_val;
  return {};
}

bool Module::needs(std::string_view library) const {
  const char* strings = dynamicTable<char>(*this, DT_STRTAB);
  for (const auto* entry = dynamic; strings && entry->d_tag != DT_NULL; ++entry)
    if (entry->d_tag == DT_NEEDED && std::string_view(strings + entry->d_un.d_val).starts_with(library)) return true;
  return false;
}

int Module::majorOf(Api api) const {
  const std::string_view name = soname();
  const size_t suffix = name.find(".so.");
  if (!name.starts_with(api == Api::Cudnn ? "libcudnn" : "libcublas") || suffix == std::string_view::npos) return 0;
  return static_cast<int>(std::strtol(name.data() + suffix + 4, nullptr, 10));
}

bool Module::isInnerCallerOf(Api api) const {
  return majorOf(api) != 0 || majorOf(Api::Cudnn) != 0 || soname().starts_with("libcusolver");
}

std::vector<std::string_view> Module::exportedFunctions() const {
  const char* strings = dynamicTable<char>(*this, DT_STRTAB);
  std::vector<std::string_view> names;
  for (const auto& symbol : std::span(dynamicTable<ElfW(Sym)>(*this, DT_SYMTAB), symbolCount(*this)))
    if (symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
      names.emplace_back(strings + symbol.st_name);
  return names;
}

uint64_t Module::addressOf(std::string_view name) const {
  const char* strings = dynamicTable<char>(*this, DT_STRTAB);
  for (const auto& symbol : std::span(dynamicTable<ElfW(Sym)>(*this, DT_SYMTAB), symbolCount(*this)))
    if (symbol.st_shndx != SHN_UNDEF && strings + symbol.st_name == name) return base + symbol.st_value;
  return 0;
}

void* Module::find(const char* symbol) const {
  void* handle = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) return nullptr;
  void* found = realDlsym()(handle, symbol);
  dlclose(handle);
  return found;
}

std::string Module::absolutePath() const {
  const std::string mapped = path.starts_with('/') ? "" : fileMappedAt(begin);
  return mapped.empty() ? path : mapped;
}

void Module::pin() const {
  if (!path.empty()) dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

std::vector<Module> loadedModules() {
  std::vector<Module> modules;
  const ModuleListAccess access;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* list) {
        static_cast<std::vector<Module>*>(list)->push_back(describe(*info));
        return 0;
      },
      &modules);
  return modules;
}

uint64_t moduleListRevision() {
  uint64_t revision = 0;
  const ModuleListAccess access;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* sum) {
        *static_cast<uint64_t*>(sum) = info->dlpi_adds + info->dlpi_subs;
        return 1;
      },
      &revision);
  return revision;
}

std::optional<Module> moduleAt(uint64_t address) {
  for (Module& module : loadedModules())
    if (module.holds(address)) return std::move(module);
  return std::nullopt;
}

bool isOurs(const void* address) {
  static constinit std::atomic<uint64_t> begin{0}, end{0};
  if (end == 0) {
    const Module own = moduleAt(reinterpret_cast<uint64_t>(&isOurs)).value_or(Module{});
    begin = own.begin;
    end = own.end;
  }
  return reinterpret_cast<uint64_t>(address) - begin < end - begin;
}

// Sanitizer runtimes call dlsym before anything is initialised, so this allocates nothing and has no guard variable.
[[gnu::no_sanitize("address", "thread", "undefined")]] DlsymFunction realDlsym() {
  expectNoLock("dlsym");
  static constinit void* cached = nullptr;
  void* found = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  static constexpr const char* versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
  for (const char* version : versions)
    if (!found) __atomic_store_n(&cached, found = dlvsym(RTLD_NEXT, "dlsym", version), __ATOMIC_RELAXED);
  return reinterpret_cast<DlsymFunction>(found);
}

void* findAfterUs(const char* symbol) {
  void* volatile found = realDlsym()(RTLD_NEXT, symbol);  // volatile: as a tail call it would ask for our caller's next
  return found;
}

}  // namespace cudnncheck
