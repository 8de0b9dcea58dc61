// An operator that is linked with PyTorch, and calls a function of nine arguments. For the plumbing only.
#include <cstdint>

extern "C" void dispatch(void (*kernel)(void*, const uint64_t*), void* function, const uint64_t* words);

namespace {

void kernel(void* function, const uint64_t* words) {
  reinterpret_cast<int (*)(...)>(function)(words[0], words[1], words[2], words[3], words[4], words[5], words[6],
                                           words[7], words[8]);
}

}  // namespace

extern "C" void callThroughPyTorch(void* function, const uint64_t* words) { dispatch(kernel, function, words); }
