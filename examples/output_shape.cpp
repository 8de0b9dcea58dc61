// A 5x5 convolution that should keep the image's size, but has the padding of a 3x3 one. cuDNN answers BAD_PARAM.
// Draws: convolution-output-shape
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, filters{8, 8, 5, 5};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(input), w = upload(weights), y = allocate(images.count() * sizeof(float));

  check(cudnnConvolutionForward(handle, &one, tensor(images), x, filter(filters), w, convolution(faulty ? 1 : 2),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, tensor(images), y));

  compare("y", download(y, images.count()), reference::convolve(input, images, weights, filters, 2));
  return verdict();
}
