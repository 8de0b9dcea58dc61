// An RNN whose devSeqLengths lie on the host. Since 8.9.1 cuDNN ignores them, so this works until it meets an older
// one, whose kernels read them.
// Draws: sequence-lengths-on-host
#include "support/recurrent.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const reference::Network network{.inputs = 4, .hidden = 8, .steps = 5, .batch = 2};
  const RecurrentLayer layer(handle, network, CUDNN_FWD_MODE_INFERENCE);
  const Values input = pattern(layer.xCount), weights = pattern(layer.weightBytes / sizeof(float), 1);
  const Buffer x = upload(input), w = upload(weights), y = allocate(layer.yCount * sizeof(float));

  const int32_t* lengths = faulty ? layer.lengths.data() : layer.deviceLengths();
  check(cudnnRNNForward(handle, layer.rnn, CUDNN_FWD_MODE_INFERENCE, lengths, layer.xDesc, x, layer.yDesc, y,
                        layer.stateDesc, nullptr, nullptr, layer.stateDesc, nullptr, nullptr, layer.weightBytes, w,
                        layer.workBytes, layer.work, layer.reserveBytes, layer.reserve));

  compare("y", download(y, layer.yCount), reference::recur(input, weights, network));
  return verdict();
}
