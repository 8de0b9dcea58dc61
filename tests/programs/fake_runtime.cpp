// As much of the CUDA runtime as an extracted program needs, in the host's memory.
#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>

cudaError_t cudaMalloc(void** devPtr, size_t size) { return *devPtr = std::malloc(size), cudaSuccess; }
cudaError_t cudaMemset(void* devPtr, int value, size_t count) { return std::memset(devPtr, value, count), cudaSuccess; }
cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind /*kind*/) {
  return std::memcpy(dst, src, count), cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
const char* cudaGetErrorName(cudaError_t /*error*/) { return "an error"; }
