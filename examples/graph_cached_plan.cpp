// A plan that is cached, and run again for a last batch that is smaller. A variant pack has no sizes, so cuDNN reads
// and writes past both buffers.
// Draws: buffer-too-small
#include "support/graph.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape fullBatch{8, 8, 8, 8};
  const Shape images{4, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(toNhwc(input, images), CUDNN_DATA_HALF),
               w = upload(toNhwc(weights, filters), CUDNN_DATA_HALF);
  const Buffer y = allocate(2 * images.count());

  const ConvolutionPlan conv(handle, faulty ? fullBatch : images, filters);
  check(cudnnBackendExecute(handle, conv.plan, conv.pack({1, 2, 3}, {x, w, y})));

  compare("y", download(y, images.count(), CUDNN_DATA_HALF),
          toNhwc(reference::convolve(input, images, weights, filters, 1), images));
  return verdict();
}
