// A correct batch norm, forward and backward.
#include "support/support.h"

int main(int argc, char** argv) {
  wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{4, 3, 4, 4};
  const auto desc = tensor(images), channelDesc = tensor({1, 3});
  const auto mode = CUDNN_BATCHNORM_SPATIAL;
  constexpr double epsilon = 1e-5;
  const Values input = pattern(images.count()), scales{0.5, 1, 2}, biases{-1, 0, 1};
  const Values outputGradient = pattern(images.count(), 1);
  const Buffer x = upload(input), scale = upload(scales), bias = upload(biases), dy = upload(outputGradient);
  const Buffer y = allocate(images.count() * sizeof(float)), dx = allocate(images.count() * sizeof(float));
  const Buffer mean = allocate(12), invVariance = allocate(12), dScale = allocate(12), dBias = allocate(12);

  check(cudnnBatchNormalizationForwardTraining(handle, mode, &one, &zero, desc, x, desc, y, channelDesc, scale, bias, 1,
                                               nullptr, nullptr, epsilon, mean, invVariance));
  check(cudnnBatchNormalizationBackward(handle, mode, &one, &zero, &one, &zero, desc, x, desc, dy, desc, dx,
                                        channelDesc, scale, dScale, dBias, epsilon, mean, invVariance));

  const auto ofInput = [&](const Values& at) { return reference::batchNorm(at, images, scales, biases, epsilon); };
  const auto ofScales = [&](const Values& at) { return reference::batchNorm(input, images, at, biases, epsilon); };
  compare("y", download(y, images.count()), ofInput(input));
  compare("dx", download(dx, images.count()), reference::gradient(ofInput, input, outputGradient));
  compare("dScale", download(dScale, 3), reference::gradient(ofScales, scales, outputGradient));
  return verdict();
}
