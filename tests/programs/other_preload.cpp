// Another preloaded library, which finds the next definitions with RTLD_NEXT.
#include <cudnn.h>
#include <dlfcn.h>

#include <cstdio>

extern "C" cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensorDesc) {
  std::puts("through the other preload");
  return reinterpret_cast<decltype(&cudnnCreateTensorDescriptor)>(dlsym(RTLD_NEXT, __func__))(tensorDesc);
}

// If RTLD_NEXT took cudnncheck for its caller, this would find itself and recurse for ever.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int puts(const char* text) { return reinterpret_cast<decltype(&puts)>(dlsym(RTLD_NEXT, __func__))(text); }
