// Works out a convolution's output shape, which needs no GPU. The faulty form forgets to set the convolution, and
// describes a last batch that is empty.
#include "support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto images = make(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor);
  const auto filter = make(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor);
  const auto conv = make(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor);
  check(cudnnSetFilter4dDescriptor(filter.get(), CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 64, 3, 7, 7));
  if (!faulty)
    check(cudnnSetConvolution2dDescriptor(conv.get(), 3, 3, 2, 2, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));

  constexpr int samples = 64, batchSize = 32;
  const int batches = faulty ? samples / batchSize + 1 : (samples + batchSize - 1) / batchSize;
  for (int batch = 0; batch < batches; ++batch) {
    const int count = std::min(batchSize, samples - batch * batchSize);
    check(cudnnSetTensor4dDescriptor(images.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, count, 3, 224, 224));
    int n = 0, c = 0, h = 0, w = 0;
    check(cudnnGetConvolution2dForwardOutputDim(conv.get(), images.get(), filter.get(), &n, &c, &h, &w));
    std::printf("batch %d gives [%d, %d, %d, %d]\n", batch, n, c, h, w);
  }
}
