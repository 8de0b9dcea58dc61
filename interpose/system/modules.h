// The executable and shared libraries that are loaded right now.
#pragma once

#include <link.h>

#include <optional>
#include <string>
#include <vector>

#include "checker/api/status.h"

namespace cudnncheck {

struct Module {
  std::string path;  // empty for the executable
  uint64_t base = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
  const ElfW(Dyn) * dynamic = nullptr;

  [[nodiscard]] bool holds(uint64_t address) const { return address >= begin && address < end; }
  [[nodiscard]] std::string_view soname() const;
  /// The N of a soname like libcudnn_ops.so.N or libcublasLt.so.N; 0 if it is no part of that library.
  [[nodiscard]] int majorOf(Api api) const;
  /// Whether calls to that library from here are not the program's own. cuDNN and cuSOLVER call cuBLAS.
  [[nodiscard]] bool isInnerCallerOf(Api api) const;
  /// Whether it is linked with a shared library whose name starts like that.
  [[nodiscard]] bool needs(std::string_view library) const;
  [[nodiscard]] std::vector<std::string_view> exportedFunctions() const;
  /// Of what the module itself exports, or 0. Unlike `find`, it does not wait for the loader.
  [[nodiscard]] uint64_t addressOf(std::string_view name) const;
  /// Looks in the module and its dependencies.
  [[nodiscard]] void* find(const char* symbol) const;
  /// Right even if the program has changed its folder since.
  [[nodiscard]] std::string absolutePath() const;
  /// Keeps it loaded for good.
  void pin() const;
};

std::vector<Module> loadedModules();
/// Changes whenever one is loaded or unloaded.
uint64_t moduleListRevision();
std::optional<Module> moduleAt(uint64_t address);
inline std::optional<Module> moduleAt(const void* address) { return moduleAt(reinterpret_cast<uint64_t>(address)); }
bool isOurs(const void* address);

using DlsymFunction = void* (*)(void*, const char*);
/// glibc's, which our own export hides.
DlsymFunction realDlsym();
/// The next definition after ours in the global scope. It leaves dlerror as dlsym does.
void* findAfterUs(const char* symbol);

}  // namespace cudnncheck
