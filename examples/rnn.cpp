// A correct LSTM, forward and backward.
#include "support/recurrent.h"

int main(int argc, char** argv) {
  wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const reference::Network network{.isLstm = true, .inputs = 4, .hidden = 8, .steps = 5, .batch = 2};
  const RecurrentLayer layer(handle, network, CUDNN_FWD_MODE_TRAINING);
  const Values input = pattern(layer.xCount), weights = pattern(layer.weightBytes / sizeof(float), 1);
  const Values outputGradient = pattern(layer.yCount, 2);
  const Buffer x = upload(input), w = upload(weights), dy = upload(outputGradient);
  const Buffer y = allocate(layer.yCount * sizeof(float)), dx = allocate(layer.xCount * sizeof(float));
  const Buffer dw = upload(Values(weights.size()));  // zeroed, since the gradient is added to it

  check(cudnnRNNForward(handle, layer.rnn, CUDNN_FWD_MODE_TRAINING, layer.deviceLengths(), layer.xDesc, x, layer.yDesc,
                        y, layer.stateDesc, nullptr, nullptr, layer.stateDesc, nullptr, nullptr, layer.weightBytes, w,
                        layer.workBytes, layer.work, layer.reserveBytes, layer.reserve));
  check(cudnnRNNBackwardData_v8(handle, layer.rnn, layer.deviceLengths(), layer.yDesc, y, dy, layer.xDesc, dx,
                                layer.stateDesc, nullptr, nullptr, nullptr, layer.stateDesc, nullptr, nullptr, nullptr,
                                layer.weightBytes, w, layer.workBytes, layer.work, layer.reserveBytes, layer.reserve));
  check(cudnnRNNBackwardWeights_v8(handle, layer.rnn, CUDNN_WGRAD_MODE_ADD, layer.deviceLengths(), layer.xDesc, x,
                                   layer.stateDesc, nullptr, layer.yDesc, y, layer.weightBytes, dw, layer.workBytes,
                                   layer.work, layer.reserveBytes, layer.reserve));

  const auto ofInput = [&](const Values& at) { return reference::recur(at, weights, network); };
  const auto ofWeights = [&](const Values& at) { return reference::recur(input, at, network); };
  compare("y", download(y, layer.yCount), ofInput(input));
  compare("dx", download(dx, layer.xCount), reference::gradient(ofInput, input, outputGradient));
  compare("dw", download(dw, weights.size()), reference::gradient(ofWeights, weights, outputGradient));
  return verdict();
}
