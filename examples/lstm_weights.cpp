// An LSTM whose weights are filled piece by piece, into a buffer that was counted with one bias for each gate. There
// are two, so the last pieces land in whatever follows the buffer.
// Draws: buffer-too-small
#include "support/recurrent.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  constexpr size_t inputs = 4, hidden = 8, gates = 4;
  const reference::Network network{.isLstm = true, .inputs = inputs, .hidden = hidden, .steps = 5, .batch = 2};
  const RecurrentLayer layer(handle, network, CUDNN_FWD_MODE_INFERENCE);
  const Values input = pattern(layer.xCount), weights = pattern(gates * hidden * (inputs + hidden + 2), 1);
  const Buffer x = upload(input), y = allocate(layer.yCount * sizeof(float)), source = upload(weights);
  const Buffer w = allocate(faulty ? gates * hidden * (inputs + hidden + 1) * sizeof(float) : layer.weightBytes);

  // Pieces 0 to 3 belong to the input, and 4 to 7 to the hidden state.
  const auto matrixDesc = tensor({}), biasDesc = tensor({});
  const float *nextMatrix = source.floats(), *nextBias = nextMatrix + gates * hidden * (inputs + hidden);
  for (int piece = 0; piece < 8; ++piece) {
    void *matrix = nullptr, *bias = nullptr;
    check(cudnnGetRNNWeightParams(handle, layer.rnn, 0, layer.weightBytes, w, piece, matrixDesc, &matrix, biasDesc,
                                  &bias));
    const size_t count = hidden * (piece < 4 ? inputs : hidden);
    cudaMemcpy(matrix, nextMatrix, count * sizeof(float), cudaMemcpyDeviceToDevice);  // unchecked, as they often are
    cudaMemcpy(bias, nextBias, hidden * sizeof(float), cudaMemcpyDeviceToDevice);
    nextMatrix += count;
    nextBias += hidden;
  }
  cudaGetLastError();
  check(cudnnRNNForward(handle, layer.rnn, CUDNN_FWD_MODE_INFERENCE, layer.deviceLengths(), layer.xDesc, x, layer.yDesc,
                        y, layer.stateDesc, nullptr, nullptr, layer.stateDesc, nullptr, nullptr, layer.weightBytes, w,
                        layer.workBytes, layer.work, layer.reserveBytes, layer.reserve));

  compare("y", download(y, layer.yCount), reference::recur(input, weights, network));
  return verdict();
}
