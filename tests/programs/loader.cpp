// A program that is not linked with cuDNN:  loader plugin|dlsym LIBRARY,  or  loader look-up LIBRARY SYMBOL...
#include <cudnn.h>
#include <dlfcn.h>

#include <cstdio>
#include <span>
#include <string_view>

namespace {

template <class Function>
Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void callPlugin(void* plugin) {
  std::printf("status %d\n", find<int()>(plugin, "describeEmptyBatch")());
  for (const char* symbol : {"cudnnCreate", "cudnnNoSuchFunction", "describeEmptyBatch"})
    std::printf("%s %d\n", symbol, find<int(const char*)>(plugin, "seesFromHere")(symbol));
  dlclose(plugin);
  std::puts("closed");
}

void callByName(void* cudnn) {
  cudnnTensorDescriptor_t tensor = nullptr;
  find<decltype(cudnnCreateTensorDescriptor)>(cudnn, "cudnnCreateTensorDescriptor")(&tensor);
  auto* set = find<decltype(cudnnSetTensor4dDescriptor)>(cudnn, "cudnnSetTensor4dDescriptor");
  std::printf("status %d\n", set(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 0, 3, 8, 8));
}

void lookUp(void* library, std::span<char*> symbols) {
  for (const char* symbol : symbols)
    for (void* handle : {library, RTLD_DEFAULT, RTLD_NEXT, dlopen(nullptr, RTLD_LAZY)}) {
      const bool found = dlsym(handle, symbol) != nullptr;
      std::printf("%s: found %d, error %d\n", symbol, found ? 1 : 0, dlerror() ? 1 : 0);
    }
}

}  // namespace

int main(int argc, char** argv) {
  void* library = argc >= 3 ? dlopen(argv[2], RTLD_LAZY | RTLD_LOCAL) : nullptr;
  if (!library) return 2;
  const std::string_view way = argv[1];
  if (way == "plugin") callPlugin(library);
  if (way == "dlsym") callByName(library);
  if (way == "look-up") lookUp(library, {argv + 3, argv + argc});
}
