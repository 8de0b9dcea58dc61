// A stand-in for a later cuDNN 9 that has gained one function and lost nearly all others. For the plumbing only.
#include <cstddef>

extern "C" size_t cudnnGetVersion() { return 99900; }
extern "C" int cudnnAddOne(int value) { return value + 1; }
