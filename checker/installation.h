// What is installed, as plain values: one copy of cuDNN, what it loads, and the driver.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cudnncheck {

/// A library that cuDNN opens when it first needs it.
struct Component {
  std::string name;     // "libcudnn_ops.so.9"
  std::string path;     // that the loader takes; empty if it finds none
  int64_t version = 0;  // 0 if unknown
  std::string problem;  // why it cannot be loaded, if it is there
  bool isNeeded = false;
  bool isMissingAtHome = false;  // the folder of libcudnn.so lacks it

  [[nodiscard]] bool isUsable() const { return !path.empty() && problem.empty(); }
};

struct Gpu {
  std::string name;
  int64_t capability = 0;  // 90 for 9.0
  int64_t totalBytes = 0;
  int64_t freeBytes = -1;  // -1 if unknown
};

struct DriverState {
  std::string loadError;   // the loader's words, if libcuda.so.1 cannot be opened
  int64_t status = 0;      // of cuInit
  std::string statusName;  // "CUDA_ERROR_NO_DEVICE"
  int64_t version = 0;     // of CUDA: 13000
  std::vector<Gpu> gpus;
  int64_t current = 0;                        // among those
  std::optional<std::string> visibleDevices;  // CUDA_VISIBLE_DEVICES
  bool isForked = false;                      // this process came from fork, with no exec

  [[nodiscard]] bool works() const { return loadError.empty() && status == 0 && !gpus.empty(); }
};

struct Installation {
  std::string path;  // of libcudnn.so; empty if there is none
  std::string loadError;
  int64_t version = 0;
  int64_t cudaVersion = 0;         // that it was built for
  std::vector<Component> parts;    // its sub-libraries, the one that gives its version first
  std::vector<Component> helpers;  // NVRTC and cuBLASLt
  std::optional<DriverState> driver;

  /// The file that `version` is of. That is libcudnn.so, unless its first part comes from another folder.
  [[nodiscard]] const std::string& pathOfVersion() const {
    const auto folderOf = [](const std::string& file) {
      return std::filesystem::path(file).parent_path().lexically_normal();
    };
    return parts.empty() || !parts.front().isUsable() || folderOf(parts.front().path) == folderOf(path)
               ? path
               : parts.front().path;
  }
};

}  // namespace cudnncheck
