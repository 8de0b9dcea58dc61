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
