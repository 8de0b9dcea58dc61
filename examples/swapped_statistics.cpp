// A batch norm whose backward pass gets the saved mean and variance the wrong way round. Both have one shape, so cuDNN
// computes a wrong gradient.
// Draws: saved-statistics-swapped
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 2, 3, 3};
  const auto desc = tensor(images), perChannel = tensor({1, 2});
  const Values input = pattern(images.count()), ones(2, 1), outputGradient = pattern(images.count(), 1);
  const Buffer x = upload(input), dy = upload(outputGradient), parameters = upload(ones);
  const Buffer y = allocate(images.count() * sizeof(float)), dx = allocate(images.count() * sizeof(float));
  const Buffer saved[] = {allocate(8), allocate(8)}, gradients[] = {allocate(8), allocate(8)};

  check(cudnnBatchNormalizationForwardTraining(handle, CUDNN_BATCHNORM_SPATIAL, &one, &zero, desc, x, desc, y,
                                               perChannel, parameters, parameters, 1, nullptr, nullptr, 1e-5, saved[0],
                                               saved[1]));
  check(cudnnBatchNormalizationBackward(handle, CUDNN_BATCHNORM_SPATIAL, &one, &zero, &one, &zero, desc, x, desc, dy,
                                        desc, dx, perChannel, parameters, gradients[0], gradients[1], 1e-5,
                                        saved[faulty ? 1 : 0], saved[faulty ? 0 : 1]));

  const auto ofInput = [&](const Values& at) { return reference::batchNorm(at, images, ones, ones, 1e-5); };
  compare("dx", download(dx, images.count()), reference::gradient(ofInput, input, outputGradient));
  return verdict();
}
