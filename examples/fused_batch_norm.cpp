// A half convolution with fused batch norm and ReLU, in NCHW, and its weight gradient sized in elements. The fusion
// exists only for NHWC, and cuDNN says no more than NOT_SUPPORTED.
// Draws: fused-normalization, buffer-too-small
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{4, 8, 6, 6}, filters{8, 8, 3, 3};
  const auto format = faulty ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC;
  const auto mode = CUDNN_BATCHNORM_SPATIAL_PERSISTENT;
  const auto ops = CUDNN_BATCHNORM_OPS_BN_ACTIVATION;
  constexpr auto half = CUDNN_DATA_HALF;
  constexpr double epsilon = 1e-5;
  const auto desc = tensor(images, half, format), channelDesc = tensor({1, 8});
  const auto wDesc = filter(filters, half, format);
  const auto conv = convolution(1);
  const auto relu = reluActivation();

  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Values scales(8, 1.5), biases = pattern(8, 2), outputGradient = pattern(images.count(), 3);
  const auto arranged = [&](const Values& values, Shape shape) { return faulty ? values : toNhwc(values, shape); };
  const Buffer x = upload(arranged(input, images), half), w = upload(arranged(weights, filters), half);
  const Buffer dy = upload(arranged(outputGradient, images), half), scale = upload(scales), bias = upload(biases);
  const Buffer z = allocate(2 * images.count()), y = allocate(2 * images.count()), dz = allocate(2 * images.count());
  const Buffer mean = allocate(32), invVariance = allocate(32), dScale = allocate(32), dBias = allocate(32);
  const Buffer dw = allocate(faulty ? filters.count() : 2 * filters.count());
  size_t workBytes = 32 << 20, reserveBytes = 0;
  check(cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, mode, ops, relu, desc, &reserveBytes));
  const Buffer work = allocate(workBytes), reserve = allocate(reserveBytes);

  check(cudnnConvolutionForward(handle, &one, desc, x, wDesc, w, conv, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, work,
                                workBytes, &zero, desc, z));
  check(cudnnBatchNormalizationForwardTrainingEx(handle, mode, ops, &one, &zero, desc, z, nullptr, nullptr, desc, y,
                                                 channelDesc, scale, bias, 1, nullptr, nullptr, epsilon, mean,
                                                 invVariance, relu, work, workBytes, reserve, reserveBytes));
  check(cudnnBatchNormalizationBackwardEx(handle, mode, ops, &one, &zero, &one, &zero, desc, z, desc, y, desc, dy,
                                          nullptr, nullptr, desc, dz, channelDesc, scale, bias, dScale, dBias, epsilon,
                                          mean, invVariance, relu, work, workBytes, reserve, reserveBytes));
  check(cudnnConvolutionBackwardFilter(handle, &one, desc, x, desc, dz, conv, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, work,
                                       workBytes, &zero, wDesc, dw));

  const auto layer = [&](const Values& at) {
    return reference::relu(
        reference::batchNorm(reference::convolve(input, images, at, filters, 1), images, scales, biases, epsilon));
  };
  compare("y", download(y, images.count(), half), arranged(layer(weights), images), 1e-2);
  if (!faulty)
    compare("dw", download(dw, filters.count(), half),
            toNhwc(reference::gradient(layer, weights, outputGradient), filters), 2e-2);
  return verdict();
}
