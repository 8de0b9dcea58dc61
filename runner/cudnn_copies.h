// The copies of cuDNN that a program could get.
#pragma once

#include <chrono>
#include <filesystem>

#include "checker/installation.h"
#include "runner/child.h"

namespace cudnncheck {

struct CudnnCopy {
  std::string path;
  bool isLoadersChoice = false, isPythonsChoice = false;

  [[nodiscard]] bool isInUse() const { return isLoadersChoice || isPythonsChoice; }
};

std::vector<CudnnCopy> findCudnnCopies(std::chrono::seconds limit);
/// This cuDNN's own folder, and those where Python's packages put the CUDA libraries that go with it.
std::vector<std::filesystem::path> foldersOfPackages(const std::filesystem::path& cudnn);
/// With this LD_LIBRARY_PATH it takes its parts from beside itself, and finds what pip has installed with it.
std::string libraryPathFor(const std::filesystem::path& cudnn);
/// A CUDA library in one of those folders. Empty if there is none.
std::string findAmongPackages(const std::filesystem::path& cudnn, const std::string& name);

/// Loads it in another process, since a broken one may crash or hang. With an empty path, it looks only at the driver.
Installation probe(const std::string& path, std::chrono::seconds limit, const Variables& variables = {});
/// That other process: `cudnncheck doctor --probe PATH`.
int probeCommand(const std::string& path);

}  // namespace cudnncheck
