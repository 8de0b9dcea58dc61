// In front of cuDNN or cuBLAS, functions that call `afterWork` before they return, behind the backs of both the library
// and cudnncheck. Unless `forwards` is set, that is all they do.
#include <dlfcn.h>

#include <array>
#include <cstdint>

namespace {

/// Passed by value, it lies where further arguments do.
struct Stacked {
  std::array<uint64_t, 32> words;
};

}  // namespace

extern "C" {

bool forwards = false;
void (*afterWork)() = nullptr;
/// Calls with this plan, or this algorithm of a forward convolution, are not forwarded: a defect that is always there.
uint64_t idlePlan = UINT64_MAX, idleAlgorithm = UINT64_MAX;

// The parameters are all that x86-64 passes in registers, and so they serve for any function.
#define MEDDLED(name)                                                                                                  \
  int name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, double x, double y, Stacked rest) { \
    static auto* const next = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name));                            \
    const bool isIdle = b == idlePlan || static_cast<uint32_t>(rest.words[1]) == idleAlgorithm;                        \
    const int status = forwards && !isIdle ? next(a, b, c, d, e, f, x, y, rest) : 0;                                   \
    if (status == 0 && afterWork) afterWork();                                                                         \
    return status;                                                                                                     \
  }

#ifdef FOR_CUBLAS
MEDDLED(cublasCreate_v2)
MEDDLED(cublasGemmStridedBatchedEx)
MEDDLED(cublasLtMatmul)
#else
MEDDLED(cudnnActivationForward)
MEDDLED(cudnnBackendExecute)
MEDDLED(cudnnBatchNormalizationBackward)
MEDDLED(cudnnBatchNormalizationForwardInference)
MEDDLED(cudnnBatchNormalizationForwardTraining)
MEDDLED(cudnnConvolutionBackwardData)
MEDDLED(cudnnConvolutionBackwardFilter)
MEDDLED(cudnnConvolutionForward)
MEDDLED(cudnnCTCLoss)
MEDDLED(cudnnCTCLoss_v8)
MEDDLED(cudnnPoolingForward)
MEDDLED(cudnnRNNForward)
MEDDLED(cudnnSoftmaxBackward)
MEDDLED(cudnnSoftmaxForward)
#endif
}
