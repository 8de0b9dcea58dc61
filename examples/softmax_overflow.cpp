// The fast softmax, on scores that are too large for it. It does not subtract the maximum, and gives NaN.
// Draws with --deep: first-non-finite
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Values scores{100, 101, 102, 103};
  const auto desc = tensor({1, 4});
  const Buffer x = upload(scores), y = allocate(4 * sizeof(float));

  const auto algo = faulty ? CUDNN_SOFTMAX_FAST : CUDNN_SOFTMAX_ACCURATE;
  check(cudnnSoftmaxForward(handle, algo, CUDNN_SOFTMAX_MODE_CHANNEL, &one, desc, x, &zero, desc, y));

  compare("y", download(y, 4), reference::softmax(scores, 4));
  return verdict();
}
