// A tensor that declares an alignment of 16 bytes, and is carved from an arena behind a 4-byte header.
// Draws: misaligned-pointer
#include "support/graph.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{4, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(toNhwc(input, images), CUDNN_DATA_HALF),
               w = upload(toNhwc(weights, filters), CUDNN_DATA_HALF);
  const Buffer arena = allocate(16 + 2 * images.count());
  const ConvolutionPlan conv(handle, images, filters);

  void* y = static_cast<char*>(arena.get()) + (faulty ? 4 : 16);
  check(cudnnBackendExecute(handle, conv.plan, conv.pack({1, 2, 3}, {x, w, y})));

  compare("y", download(y, images.count(), CUDNN_DATA_HALF),
          toNhwc(reference::convolve(input, images, weights, filters, 1), images));
  return verdict();
}
