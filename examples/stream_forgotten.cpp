// An input that is copied on a stream of its own, with no cudnnSetStream. Whether the convolution sees it is a matter
// of timing.
// Draws with --deep: stream-race
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer staged = upload(input), x = upload(Values(images.count())), w = upload(weights);
  const Buffer y = allocate(images.count() * sizeof(float));
  const auto stream = nonBlockingStream();

  if (!faulty) check(cudnnSetStream(handle, stream));
  check(cudaMemcpyAsync(x, staged, images.count() * sizeof(float), cudaMemcpyDeviceToDevice, stream));
  check(cudnnConvolutionForward(handle, &one, tensor(images), x, filter(filters), w, convolution(1),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, tensor(images), y));

  compare("y", download(y, images.count()), reference::convolve(input, images, weights, filters, 1));
  return verdict();
}
