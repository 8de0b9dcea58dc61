// The reproducers of a portable build are linked with no library of NVIDIA's, so that they serve CUDA 12 and 13 alike.
#ifdef CUDNNCHECK_PORTABLE

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

void* load(const std::string& name) {
  if (void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_GLOBAL)) return library;
  std::fprintf(stderr, "error while loading shared libraries: %s\n", dlerror());
  std::exit(127);
}

[[gnu::constructor]] void loadLibraries() {
  auto* cudaVersion = reinterpret_cast<size_t (*)()>(dlsym(load("libcudnn.so.9"), "cudnnGetCudartVersion"));
  const std::string cuda = std::to_string(cudaVersion() / 1000);
  load("libcudart.so." + cuda);
  dlopen(("libcublas.so." + cuda).c_str(), RTLD_LAZY | RTLD_GLOBAL);  // which few of them need
}

}  // namespace

#endif
