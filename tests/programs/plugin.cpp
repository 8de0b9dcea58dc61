// Linked with cuDNN and opened with RTLD_LOCAL, as PyTorch's libraries are.
#include <cudnn.h>
#include <dlfcn.h>

#include <cstdio>

extern "C" int describeEmptyBatch() {
  cudnnTensorDescriptor_t tensor = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  return cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 0, 3, 8, 8);
}

/// RTLD_DEFAULT takes in the caller's own dependencies.
extern "C" int seesFromHere(const char* symbol) { return dlsym(RTLD_DEFAULT, symbol) ? 1 : 0; }

[[gnu::destructor]] static void sayUnloaded() { std::puts("plugin unloaded"); }
