// A max pooling whose output is scaled in place before the backward pass. That pass looks for the output among the
// inputs, and no longer finds it.
// Draws with --deep: changed-since-forward
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{1, 2, 4, 4}, pooled{1, 2, 2, 2};
  const auto xDesc = tensor(images), yDesc = tensor(pooled);
  const auto pooling = maxPooling2x2();
  const Values input = pattern(images.count()), outputGradient = pattern(pooled.count(), 1);
  const Buffer x = upload(input), dy = upload(outputGradient), dx = allocate(images.count() * sizeof(float));
  const Buffer y = allocate(pooled.count() * sizeof(float)), scaled = allocate(pooled.count() * sizeof(float));
  const float two = 2;

  check(cudnnPoolingForward(handle, pooling, &one, xDesc, x, &zero, yDesc, y));
  check(faulty ? cudnnScaleTensor(handle, yDesc, y, &two)
               : cudnnAddTensor(handle, &two, yDesc, y, &zero, yDesc, scaled));
  check(cudnnPoolingBackward(handle, pooling, &one, yDesc, y, yDesc, dy, xDesc, x, &zero, xDesc, dx));

  const auto ofInput = [&](const Values& at) { return reference::maxPool(at, images); };
  compare("dx", download(dx, images.count()), reference::gradient(ofInput, input, outputGradient));
  return verdict();
}
