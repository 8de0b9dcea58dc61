// A library with PyTorch's name that calls an operator, as its dispatcher does. For the plumbing only.
#include <cstdint>

namespace at::cuda {

struct CUDAGraph {
  void replay();
};

void CUDAGraph::replay() {}

}  // namespace at::cuda

extern "C" void dispatch(void (*kernel)(void*, const uint64_t*), void* function, const uint64_t* words) {
  kernel(function, words);
}

extern "C" int callAsPyTorch(int (*function)(...), const uint64_t* words) {
  return function(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7]);
}

/// As when it tries plans for a new shape.
extern "C" int tryAsPyTorch(int (*function)(...), const uint64_t* words) {
  callAsPyTorch(function, words);
  return callAsPyTorch(function, words);
}
