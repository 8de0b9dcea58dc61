// An input that was never copied to the GPU. cuDNN answers SUCCESS, and some later call finds the context ruined.
// Draws: host-memory-for-device
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const std::vector<float> onHost(input.begin(), input.end());
  const Buffer x = upload(input), w = upload(weights), y = allocate(images.count() * sizeof(float));

  check(cudnnConvolutionForward(handle, &one, tensor(images), faulty ? onHost.data() : x.floats(), filter(filters), w,
                                convolution(1), CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero,
                                tensor(images), y));

  compare("y", download(y, images.count()), reference::convolve(input, images, weights, filters, 1));
  return verdict();
}
