#include "runner/cudnn_copies.h"

#include <dlfcn.h>

#include <iostream>
#include <sstream>

#include "checker/rules/installation.h"
#include "installation/elf_file.h"
#include "installation/inspect.h"
#include "installation/loader_path.h"
#include "reports/json.h"
#include "runner/child.h"
#include "runner/own_files.h"

namespace cudnncheck {
namespace {

constexpr std::string_view answerMark = "installation: ";

std::vector<std::filesystem::path> pythonFolders(std::chrono::seconds limit) {
  std::vector<std::filesystem::path> folders;
  const Captured python =
      runCaptured({"python3", "-c", R"(import sys; print(*sys.path, sys.prefix, sep="\n"))"}, {}, limit);
  std::istringstream lines(python.ending.status == 0 ? python.output : "");
  for (std::string line; std::getline(lines, line);)
    for (const char* inside : {"nvidia/cudnn/lib", "nvidia/cu13/lib", "torch/lib", "lib"})
      if (line.starts_with('/')) folders.push_back(std::filesystem::path(line) / inside);
  return folders;
}

/// In the order in which cuDNN would, and only if the files show nothing wrong.
void loadParts(Installation& installation) {
  for (Component& part : installation.parts) part.isNeeded = true;
  const bool looksSound = diagnose(installation).empty();
  for (Component& part : installation.parts)
    if ((looksSound || &part == installation.parts.data()) && part.isUsable() && !dlopen(part.path.c_str(), RTLD_LAZY))
      part.problem = dlerror();
}

Installation loadCudnn(const std::string& path) {
  Installation installation{path, ElfFile(path).problem()};
  void* library = installation.loadError.empty() ? dlopen(path.c_str(), RTLD_LAZY) : nullptr;
  if (!library && installation.loadError.empty()) installation.loadError = dlerror();
  if (!library) return installation;
  installation = inspectCudnn(path, true);
  loadParts(installation);
  const auto ask = [&](const char* name) {
    void* function = dlsym(library, name);
    return function ? static_cast<int64_t>(reinterpret_cast<size_t (*)()>(function)()) : 0;
  };
  if (!installation.parts.empty() && !installation.parts.front().isUsable()) return installation;
  installation.version = ask("cudnnGetVersion");
  installation.cudaVersion = ask("cudnnGetCudartVersion");
  findHelpers(installation);
  for (Component& helper : installation.helpers) {
    helper.isNeeded = true;
    // The RUNPATH of cuDNN 9.10's package misses NVRTC's, which a framework loads for it.
    if (helper.path.empty()) helper.path = findAmongPackages(path, helper.name);
  }
  return installation;
}

}  // namespace

std::vector<std::filesystem::path> foldersOfPackages(const std::filesystem::path& cudnn) {
  std::vector<std::filesystem::path> folders;
  for (const char* beside :
       {".", "../../cu13/lib", "../../cuda_runtime/lib", "../../cuda_nvrtc/lib", "../../cublas/lib"})
    folders.push_back((cudnn.parent_path() / beside).lexically_normal());
  return folders;
}

std::string findAmongPackages(const std::filesystem::path& cudnn, const std::string& name) {
  std::error_code unreadable;
  for (const std::filesystem::path& folder : foldersOfPackages(cudnn))
    if (exists(folder / name, unreadable)) return folder / name;
  return {};
}

std::vector<CudnnCopy> findCudnnCopies(std::chrono::seconds limit) {
  std::vector<CudnnCopy> copies;
  const auto copyAt = [&](const std::string& path) -> CudnnCopy& {
    std::error_code absent;
    for (CudnnCopy& copy : copies)
      if (std::filesystem::equivalent(copy.path, path, absent)) return copy;
    return copies.emplace_back(CudnnCopy{std::filesystem::absolute(path)});
  };
  const std::vector<std::filesystem::path> ofPython = pythonFolders(limit);
  for (const char* name : {"libcudnn.so.9", "libcudnn.so.8"}) {
    bool isFirst = true;
    for (const std::string& path : LoaderPath("").findAll(name))
      copyAt(path).isLoadersChoice |= std::exchange(isFirst, false);
    isFirst = true;
    std::error_code unreadable;
    for (const std::filesystem::path& folder : ofPython)
      if (exists(folder / name, unreadable)) copyAt(folder / name).isPythonsChoice |= std::exchange(isFirst, false);
  }
  return copies;
}

Installation probe(const std::string& path, std::chrono::seconds limit, const Variables& variables) {
  const Captured answer = runCaptured({ownCommand(), "doctor", "--probe", path}, variables, limit);
  if (const size_t mark = answer.output.rfind(answerMark); mark != std::string::npos && answer.ending.status == 0)
    return parseInstallation(answer.output.substr(mark + answerMark.size()));
  const std::string what = fmt::format("a process that loads it {}. {}", answer.ending.text(),
                                       answer.output.substr(0, answer.output.find('\n')));
  return path.empty() ? Installation{.driver = DriverState{what}} : Installation{path, what};
}

int probeCommand(const std::string& path) {
  const Installation installation = path.empty() ? Installation{.driver = inspectDriver(true)} : loadCudnn(path);
  std::cout << answerMark << installationJson(installation) << std::endl;
  std::_Exit(0);  // what was loaded need not be fit to be unloaded
}

std::string libraryPathFor(const std::filesystem::path& cudnn) {
  std::vector<std::string> folders;
  for (const std::filesystem::path& folder : foldersOfPackages(cudnn)) folders.push_back(folder);
  if (const char* given = std::getenv("LD_LIBRARY_PATH"); given && *given != 0) folders.emplace_back(given);
  return fmt::to_string(fmt::join(folders, ":"));
}

}  // namespace cudnncheck
