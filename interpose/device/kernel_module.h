// Kernels of our own, which the driver compiles for its GPU.
#pragma once

#include <cuda.h>

#include <span>

namespace cudnncheck {

struct KernelFile {
  const char *name, *text;
};

/// `files` are the PTX that the build's nvcc has made, the source, and its headers. The source is for a build without
/// nvcc, or with one that is newer than the driver. Null if it fails. It loads libraries, so no lock may be held.
CUmodule loadKernels(std::span<const KernelFile> files);

}  // namespace cudnncheck
