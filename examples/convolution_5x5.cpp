// A correct 5x5 convolution, forward and backward.
#include "support/support.h"

int main(int argc, char** argv) {
  wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 3, 8, 8}, filters{4, 3, 5, 5}, outputs{2, 4, 8, 8};
  const auto xDesc = tensor(images), yDesc = tensor(outputs);
  const auto wDesc = filter(filters);
  const auto conv = convolution(2);
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Values outputGradient = pattern(outputs.count(), 2);
  const Buffer x = upload(input), w = upload(weights), dy = upload(outputGradient);
  const Buffer y = allocate(outputs.count() * sizeof(float)), dx = allocate(images.count() * sizeof(float));
  const Buffer dw = allocate(filters.count() * sizeof(float));

  const auto forward = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
  const auto backward = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1;
  const auto learning = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
  size_t sizes[3] = {};
  check(cudnnGetConvolutionForwardWorkspaceSize(handle, xDesc, wDesc, conv, yDesc, forward, &sizes[0]));
  check(cudnnGetConvolutionBackwardDataWorkspaceSize(handle, wDesc, yDesc, conv, xDesc, backward, &sizes[1]));
  check(cudnnGetConvolutionBackwardFilterWorkspaceSize(handle, xDesc, yDesc, conv, wDesc, learning, &sizes[2]));
  const size_t bytes = std::max(sizes[0], std::max(sizes[1], sizes[2]));
  const Buffer work = allocate(bytes);

  check(cudnnConvolutionForward(handle, &one, xDesc, x, wDesc, w, conv, forward, work, bytes, &zero, yDesc, y));
  check(cudnnConvolutionBackwardData(handle, &one, wDesc, w, yDesc, dy, conv, backward, work, bytes, &zero, xDesc, dx));
  check(
      cudnnConvolutionBackwardFilter(handle, &one, xDesc, x, yDesc, dy, conv, learning, work, bytes, &zero, wDesc, dw));

  const auto ofInput = [&](const Values& at) { return reference::convolve(at, images, weights, filters, 2); };
  const auto ofWeights = [&](const Values& at) { return reference::convolve(input, images, at, filters, 2); };
  compare("y", download(y, outputs.count()), ofInput(input));
  compare("dx", download(dx, images.count()), reference::gradient(ofInput, input, outputGradient));
  compare("dw", download(dw, filters.count()), reference::gradient(ofWeights, weights, outputGradient));
  return verdict();
}
