#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <filesystem>

#include "checker/api/status.h"
#include "installation/elf_file.h"
#include "installation/inspect.h"
#include "installation/loader_path.h"

namespace cudnncheck {
namespace {

namespace fs = std::filesystem;

fs::path realPath(const fs::path& path) {
  std::error_code absent;
  return fs::canonical(path, absent);
}

/// From three numbers, with any text between them.
int64_t versionIn(std::string_view text, size_t skipped = 0) {
  std::vector<int64_t> numbers;
  for (const char* next = text.begin(); next != text.end();) {
    uint16_t number = 0;
    const auto [end, error] = std::from_chars(next, text.end(), number);
    if (error == std::errc{}) numbers.push_back(number);
    next = std::max(end, next + 1);
  }
  if (numbers.size() < 3 + 2 * skipped) return 0;
  return numbers[0] * (numbers[0] < 9 ? 1000 : 10000) + numbers[1 + skipped] * 100 + numbers[2 + 2 * skipped];
}

int64_t versionInName(const fs::path& path) {
  const std::string name = realPath(path).filename();
  return versionIn(std::string_view(name).substr(std::min(name.find(".so."), name.size())));
}

/// Most parts export it as a constant, such as cudnn_graph_version.
int64_t versionInData(const ElfFile& file) {
  for (const auto& [name, bytes] : file.exports("cudnn_", STT_OBJECT))
    if (int32_t version = 0; name.ends_with("_version") && bytes.size() == sizeof version) {
      std::memcpy(&version, bytes.data(), sizeof version);
      if (version / 10000 == 9) return version;
    }
  return 0;
}

/// On x86-64, each cudnn...VersionCheck starts by storing its own version: `movq $version, offset(%rbp)`.
int64_t versionInCode(const ElfFile& file) {
  constexpr std::string_view store = "\x48\xc7\x85";
  for (const auto& [name, code] : file.exports("cudnn"))
    for (size_t at = code.find(store);
         name.ends_with("VersionCheck") && at != std::string_view::npos && at + 11 <= code.size();
         at = code.find(store, at + 1)) {
      int32_t version = 0;
      std::memcpy(&version, &code[at + 7], sizeof version);
      if (version / 10000 == 9) return version;
    }
  return 0;
}

/// The engines have CUDNN_VERSION in the text of an assertion.
int64_t versionInText(const ElfFile& file) {
  const size_t at = file.bytes().find("(9 * 10000 + ");
  return at == std::string_view::npos ? 0 : versionIn(file.bytes().substr(at, 32), 1);
}

/// Python's packages have no version in their file names.
int64_t versionOfFile(const fs::path& path, bool readsText) {
  if (const int64_t version = versionInName(path)) return version;
  const ElfFile file(path);
  if (const int64_t version = versionInData(file)) return version;
  const int64_t version = file.isForX86() ? versionInCode(file) : 0;
  return version == 0 && readsText ? versionInText(file) : version;
}

/// Some came later, and are expected only where they are known to belong.
std::vector<std::string> partNames(bool isCudnn8, int64_t version, const fs::path& home) {
  if (isCudnn8) return {"ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train"};
  std::vector<std::string> names{
      "graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
  for (const char* later : {"engines_tensor_ir", "ext"})
    if (version == newestKnownCudnn || !realPath(home / fmt::format("libcudnn_{}.so.9", later)).empty())
      names.emplace_back(later);
  return names;
}

/// cuDNN tries ever shorter names until one can be opened. A file that is cut short crashes the loader instead.
void findPart(const LoaderPath& loader, const std::string& fullName, Component& part) {
  if (part.path = loadedAs(part.name); !part.path.empty()) return;
  const auto shorter = [](const std::string& name) { return name.substr(0, name.rfind('.')); };
  for (const std::string& name : {fullName, shorter(fullName), part.name, shorter(part.name)}) {
    const std::string path = loader.find(name);
    if (path.empty()) continue;
    const ElfFile file(path);
    const bool isTaken = file.problem().empty() || file.bytes().starts_with("\177ELF");
    if (isTaken || part.path.empty()) part.path = path, part.problem = file.problem();
    if (isTaken) return;
  }
}

bool isDispatcher(const std::string& path) {
  constexpr size_t largest = 4 << 20;
  const ElfFile file(path);
  return file.bytes().size() < largest && file.bytes().find("libcudnn_ops") != std::string_view::npos;
}

}  // namespace

Installation inspectCudnn(const std::string& path, bool thoroughly) {
  Installation installation{path};
  if (!isDispatcher(path)) return installation;
  const fs::path home = fs::path(path).parent_path();
  const bool isCudnn8 = realPath(path).filename().string().find(".so.8") != std::string::npos;
  const LoaderPath loader(path);
  int64_t own = versionInName(path);
  if (own == 0) own = versionOfFile(home / "libcudnn_graph.so.9", false);

  for (const std::string& stem : partNames(isCudnn8, own, home)) {
    Component part{fmt::format("libcudnn_{}.so.{}", stem, isCudnn8 ? 8 : 9)};
    // It is the graph library that opens these, and its way of searching may be another.
    const bool isOpenedByGraph = stem == "heuristic" || stem.starts_with("engines");
    findPart(isOpenedByGraph ? loader.through(installation.parts.front().path) : loader,
             fmt::format("libcudnn_{}.so.{}", stem, versionName(own)), part);
    part.isMissingAtHome = realPath(home / part.name).empty();
    if (!part.path.empty()) {
      const bool hasFunctions = installation.parts.size() < partsWithFunctions;
      part.version =
          hasFunctions || thoroughly ? versionOfFile(part.path, stem.starts_with("engines")) : versionInName(part.path);
      if (part.version == 0 && part.isUsable())
        part.version = versionOfFile(realPath(part.path).parent_path() / "libcudnn_graph.so.9", false);
    }
    installation.parts.push_back(std::move(part));
  }
  installation.version = installation.parts.front().version;
  return installation;
}

void findHelpers(Installation& installation) {
  if (installation.cudaVersion <= 0 || installation.parts.empty() || installation.version < cudnn9) return;
  const LoaderPath loader = LoaderPath(installation.path).through(installation.parts.front().path);
  for (const char* stem : {"libnvrtc", "libcublasLt"}) {
    Component helper{fmt::format("{}.so.{}", stem, installation.cudaVersion / 1000)};
    helper.path = loader.find(helper.name);
    if (!helper.path.empty()) helper.problem = ElfFile(helper.path).problem();
    installation.helpers.push_back(std::move(helper));
  }
}

std::set<std::string> functionsOf(const Component& part) {
  std::set<std::string> names;
  const ElfFile file(part.path);
  for (const auto& [name, code] : file.exports("cudnn")) names.insert(name);
  return names;
}

}  // namespace cudnncheck
