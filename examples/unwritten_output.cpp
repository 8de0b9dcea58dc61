// A convolution with a beta of 1, into an output that nothing has written. New memory often holds zeros, so this works
// until the memory has had another owner.
// Draws with --deep: never-written
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(input), w = upload(weights);
  upload(Values(images.count(), 1000));  // an earlier owner
  const Buffer y = allocate(images.count() * sizeof(float));

  check(cudnnConvolutionForward(handle, &one, tensor(images), x, filter(filters), w, convolution(1),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, faulty ? &one : &zero,
                                tensor(images), y));

  compare("y", download(y, images.count()), reference::convolve(input, images, weights, filters, 1));
  return verdict();
}
