// A 3x3 convolution of ones. The faulty form allocates its output in elements, not bytes, and passes alpha as a double.
// cuDNN answers SUCCESS to both, writes past the buffer, and computes zeros.
#include "support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  requireGpu();
  constexpr int batch = 4, channels = 8, side = 16;
  constexpr size_t elements = size_t{batch} * channels * side * side;

  const auto handle = make(cudnnCreate, cudnnDestroy);
  const auto images = make(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  const auto filter = make(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  const auto conv = make(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  check(cudnnSetTensor4dDescriptor(images.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, channels, side, side));
  check(cudnnSetFilter4dDescriptor(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, channels, channels, 3, 3));
  check(cudnnSetConvolution2dDescriptor(conv.get(), 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));

  const auto x = upload(std::vector<float>(elements, 1));
  const auto w = upload(std::vector<float>(size_t{channels} * channels * 3 * 3, 1));
  const auto y = allocate(faulty ? elements : elements * sizeof(float));

  const double doubleOne = 1;
  const float one = 1, zero = 0;
  const void* alpha = faulty ? static_cast<const void*>(&doubleOne) : &one;
  check(cudnnConvolutionForward(handle.get(), alpha, images.get(), x.get(), filter.get(), w.get(), conv.get(),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, images.get(), y.get()));

  float corner = 0;
  check(cudaMemcpy(&corner, y.get(), sizeof corner, cudaMemcpyDeviceToHost));
  std::printf("y[0] is %g, and should be %d\n", corner, channels * 2 * 2);
}
