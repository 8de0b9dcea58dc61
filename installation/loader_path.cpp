#include "installation/loader_path.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <sstream>

#include "installation/elf_file.h"
#include "installation/module_list_lock.h"

namespace cudnncheck {
namespace {

/// The cache's strings are the names and the paths of its libraries.
std::vector<std::string> cachedFolders() {
  std::vector<std::string> folders;
  std::ifstream cache("/etc/ld.so.cache", std::ios::binary);
  for (std::string text; std::getline(cache, text, '\0');)
    if (text.starts_with('/') && (text.find("/libcu") != std::string::npos || text.find("/libnv") != std::string::npos))
      folders.push_back(std::filesystem::path(text).parent_path());
  return folders;
}

/// Without the ".." of a RUNPATH, unless a link makes that mean something else.
std::string tidied(const std::filesystem::path& path) {
  std::error_code absent;
  return std::filesystem::equivalent(path, path.lexically_normal(), absent) ? path.lexically_normal() : path;
}

/// The loader does not see a later change of it.
std::string startingLibraryPath() {
  constexpr std::string_view name = "LD_LIBRARY_PATH=";
  std::ifstream variables("/proc/self/environ", std::ios::binary);
  for (std::string text; std::getline(variables, text, '\0');)
    if (text.starts_with(name)) return text.substr(name.size());
  return {};
}

std::vector<std::string> foldersIn(std::string_view list, const std::string& origin) {
  std::vector<std::string> folders;
  std::istringstream entries{std::string(list)};
  for (std::string folder; std::getline(entries, folder, ':');) {
    for (const std::string_view token : {"$ORIGIN", "${ORIGIN}"})
      if (folder.starts_with(token)) folder.replace(0, token.size(), origin);
    folders.push_back(folder.empty() ? "." : folder);
  }
  return folders;
}

}  // namespace

LoaderPath::LoaderPath(const std::string& from) {
  const std::unique_ptr<void, int (*)(void*)> library(
      dlopen(from.empty() ? nullptr : from.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
  Dl_serinfo size{};
  if (library && dlinfo(library.get(), RTLD_DI_SERINFOSIZE, &size) == 0) {
    std::vector<Dl_serinfo> storage(size.dls_size / sizeof size + 1, size);
    if (dlinfo(library.get(), RTLD_DI_SERINFO, storage.data()) == 0)
      for (const Dl_serpath* entry = storage.front().dls_serpath; folders_.size() < size.dls_cnt; ++entry)
        folders_.emplace_back(entry->dls_name);
  }
  dlerror();
  // That list ends with the system's folders, and leaves out the cache, which comes before them.
  const auto isOfSystem = [](const std::string& folder) {
    return (folder.starts_with("/lib") || folder.starts_with("/usr/lib")) &&
           (folder.ends_with("/lib") || folder.ends_with("/lib64") || folder.ends_with("-linux-gnu"));
  };
  const std::vector<std::string> cached = cachedFolders();
  const auto system = std::find_if_not(folders_.rbegin(), folders_.rend(), isOfSystem).base();
  ownFolders_ = static_cast<size_t>(system - folders_.begin());
  folders_.insert(system, cached.begin(), cached.end());
}

/// An RPATH comes before LD_LIBRARY_PATH, and is inherited. A RUNPATH comes after it, and hides every RPATH.
LoaderPath LoaderPath::through(const std::string& library) const {
  const ElfFile file(library);
  const std::string origin = std::filesystem::path(library).parent_path();
  const std::string_view runPath = file.dynamicText(DT_RUNPATH);
  std::vector<std::string> first =
      foldersIn(runPath.empty() ? std::string(file.dynamicText(DT_RPATH)) : startingLibraryPath(), origin);
  std::ranges::copy(foldersIn(runPath, origin), std::back_inserter(first));
  LoaderPath inner = *this;
  const auto replaced = static_cast<ptrdiff_t>(runPath.empty() ? 0 : ownFolders_);
  inner.folders_.insert(inner.folders_.erase(inner.folders_.begin(), inner.folders_.begin() + replaced), first.begin(),
                        first.end());
  inner.ownFolders_ += first.size() - static_cast<size_t>(replaced);
  return inner;
}

std::vector<std::string> LoaderPath::findAll(const std::string& name) const {
  std::vector<std::string> found;
  for (const std::filesystem::path folder : folders_)
    if (access((folder / name).c_str(), F_OK) == 0 && std::ranges::count(found, tidied(folder / name)) == 0)
      found.push_back(tidied(folder / name));
  return found;
}

std::string LoaderPath::find(const std::string& name) const {
  if (std::string loaded = loadedAs(name); !loaded.empty()) return loaded;
  const std::vector<std::string> found = findAll(name);
  return found.empty() ? "" : found.front();
}

std::string loadedAs(const std::string& name) {
  // Not dlopen with RTLD_NOLOAD, which searches our own path and would give a loaded file one more name.
  std::pair<std::string, std::string> search{"/" + name, ""};
  const ModuleListAccess access;
  dl_iterate_phdr(
      [](dl_phdr_info* module, size_t /*size*/, void* data) {
        auto& [tail, found] = *static_cast<std::pair<std::string, std::string>*>(data);
        const std::string path = module->dlpi_name;
        if (path.ends_with(tail) || path.find(tail + ".") != std::string::npos) found = path;
        return found.empty() ? 0 : 1;
      },
      &search);
  return search.second;
}

}  // namespace cudnncheck
