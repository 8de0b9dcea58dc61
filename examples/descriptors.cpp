// A convolution that was never set, and a last batch that is empty. It only works out shapes, so it needs no GPU.
// Draws: descriptor-never-set, invalid-value
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto images = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  const auto conv = make<cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor>();
  const auto filters = filter({64, 3, 7, 7});
  if (!faulty)
    check(cudnnSetConvolution2dDescriptor(conv, 3, 3, 2, 2, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));

  constexpr int samples = 64, batchSize = 32, side = 1 + (224 + 2 * 3 - 7) / 2;
  const int batches = faulty ? samples / batchSize + 1 : (samples + batchSize - 1) / batchSize;
  std::vector<int> dims(4);
  for (int batch = 0; batch < batches; ++batch) {
    const int count = std::min(batchSize, samples - batch * batchSize);
    check(cudnnSetTensor4dDescriptor(images, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, count, 3, 224, 224));
    check(cudnnGetConvolution2dForwardOutputDim(conv, images, filters, &dims[0], &dims[1], &dims[2], &dims[3]));
  }
  compare("The output's shape", {dims.begin(), dims.end()}, {batchSize, 64, side, side}, 0);
  return verdict();
}
