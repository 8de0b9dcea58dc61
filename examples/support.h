// What the examples share: status checks, device buffers, and descriptors that destroy themselves.
#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>
#include <vector>

inline constexpr int noGpuStatus = 77;

/// Every example takes one argument: `faulty` or `fixed`.
inline bool wantsFault(int argc, char** argv) {
  const std::string_view form = argc == 2 ? argv[1] : "";
  if (form == "faulty" || form == "fixed") return form == "faulty";
  std::fprintf(stderr, "usage: %s faulty|fixed\n", argv[0]);
  std::exit(2);
}

inline void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) std::printf("cuDNN says: %s\n", cudnnGetErrorString(status));
}

inline void check(cudaError_t status) {
  if (status != cudaSuccess) std::printf("CUDA says: %s\n", cudaGetErrorName(status));
}

inline void requireGpu() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) == cudaSuccess && devices > 0) return;
  std::puts("no GPU");
  std::exit(noGpuStatus);
}

template <class Struct>
using Owned = std::unique_ptr<Struct, cudnnStatus_t (*)(Struct*)>;

template <class Struct>
Owned<Struct> make(cudnnStatus_t (*create)(Struct**), cudnnStatus_t (*destroy)(Struct*)) {
  Struct* object = nullptr;
  check(create(&object));
  return {object, destroy};
}

using DeviceBuffer = std::unique_ptr<void, cudaError_t (*)(void*)>;

inline DeviceBuffer allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

template <class T>
DeviceBuffer upload(const std::vector<T>& values) {
  DeviceBuffer buffer = allocate(values.size() * sizeof(T));
  check(cudaMemcpy(buffer.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return buffer;
}
