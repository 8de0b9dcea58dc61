// A variant pack that gives the output under another UID than the graph has. cuDNN answers BAD_PARAM, and does not say
// which.
// Draws: uid-missing
#include "support/graph.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{4, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(toNhwc(input, images), CUDNN_DATA_HALF),
               w = upload(toNhwc(weights, filters), CUDNN_DATA_HALF);
  const Buffer y = allocate(2 * images.count());
  const ConvolutionPlan conv(handle, images, filters);

  check(cudnnBackendExecute(handle, conv.plan, conv.pack({1, 2, faulty ? 'y' : 3}, {x, w, y})));

  compare("y", download(y, images.count(), CUDNN_DATA_HALF),
          toNhwc(reference::convolve(input, images, weights, filters, 1), images));
  return verdict();
}
