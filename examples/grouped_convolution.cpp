// A convolution in two groups, whose filter is described with all input channels. cuDNN goes by the filter, and runs
// one group.
// Draws: group-count-ignored
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, perGroup{8, 4, 3, 3}, filters = faulty ? Shape{8, 8, 3, 3} : perGroup;
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(input), w = upload(weights), y = allocate(images.count() * sizeof(float));
  const auto conv = convolution(1);
  check(cudnnSetConvolutionGroupCount(conv, 2));

  check(cudnnConvolutionForward(handle, &one, tensor(images), x, filter(filters), w, conv,
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, tensor(images), y));

  compare("y", download(y, images.count()), reference::convolve(input, images, weights, perGroup, 1));
  return verdict();
}
