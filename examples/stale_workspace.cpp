// A workspace whose size was asked for before the batch grew. cuDNN answers BAD_PARAM.
// Draws: space-too-small
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(input), w = upload(weights), y = allocate(images.count() * sizeof(float));
  const auto algo = CUDNN_CONVOLUTION_FWD_ALGO_FFT;

  const auto askedFor = tensor(faulty ? Shape{1, 8, 8, 8} : images);
  size_t bytes = 0;
  check(cudnnGetConvolutionForwardWorkspaceSize(handle, askedFor, filter(filters), convolution(1), askedFor, algo,
                                                &bytes));
  const Buffer work = allocate(bytes);
  check(cudnnConvolutionForward(handle, &one, tensor(images), x, filter(filters), w, convolution(1), algo, work, bytes,
                                &zero, tensor(images), y));

  compare("y", download(y, images.count()), reference::convolve(input, images, weights, filters, 1));
  return verdict();
}
