// A softmax whose classes are in W, though it runs over C. Every probability comes out as 1.
// Draws: softmax-over-one-element
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape shape = faulty ? Shape{4, 1, 1, 10} : Shape{4, 10, 1, 1};
  const Values scores = pattern(shape.count());
  const Buffer x = upload(scores), y = allocate(shape.count() * sizeof(float));

  check(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &one, tensor(shape), x, &zero,
                            tensor(shape), y));

  compare("y", download(y, shape.count()), reference::softmax(scores, 10));
  return verdict();
}
