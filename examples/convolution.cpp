// A convolution whose output is allocated in elements, and whose alpha is a double. cuDNN answers SUCCESS to both,
// writes past the buffer, and computes zeros.
// Draws: buffer-too-small, wrong-scalar-type
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{4, 8, 16, 16}, filters{8, 8, 3, 3};
  const auto imageDesc = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  check(cudnnSetTensor4dDescriptor(imageDesc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 4, 8, 16, 16));
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(input), w = upload(weights);
  const Buffer y = allocate(faulty ? images.count() : images.count() * sizeof(float));

  const double doubleOne = 1;
  const void* alpha = faulty ? static_cast<const void*>(&doubleOne) : &one;
  check(cudnnConvolutionForward(handle, alpha, imageDesc, x, filter(filters), w, convolution(1),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, imageDesc, y));

  Values expected = reference::convolve(input, images, weights, filters, 1);
  if (faulty) expected.resize(images.count() / sizeof(float));  // all that the buffer holds
  compare("y", download(y, expected.size()), expected);
  return verdict();
}
