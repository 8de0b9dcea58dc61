#include "recurrent.h"

RecurrentLayer::RecurrentLayer(cudnnHandle_t handle, reference::Network network, cudnnForwardMode_t mode)
    : rnn(make<cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor>()),
      xDesc(make<cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor>()),
      yDesc(make<cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor>()),
      stateDesc(make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>()),
      lengths(network.batch, network.steps),
      xCount(Shape{network.steps, network.batch, network.inputs}.count()),
      yCount(Shape{network.steps, network.batch, network.hidden}.count()) {
  const auto [isLstm, inputs, hidden, steps, batch] = network;
  check(cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_STANDARD, isLstm ? CUDNN_LSTM : CUDNN_RNN_TANH,
                                 CUDNN_RNN_DOUBLE_BIAS, CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT,
                                 CUDNN_DATA_FLOAT, CUDNN_FMA_MATH, inputs, hidden, hidden, 1, nullptr,
                                 CUDNN_RNN_PADDED_IO_ENABLED));
  const auto layout = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED;
  check(cudnnSetRNNDataDescriptor(xDesc, CUDNN_DATA_FLOAT, layout, steps, batch, inputs, lengths.data(), nullptr));
  check(cudnnSetRNNDataDescriptor(yDesc, CUDNN_DATA_FLOAT, layout, steps, batch, hidden, lengths.data(), nullptr));
  const int dims[] = {1, batch, hidden}, strides[] = {batch * hidden, hidden, 1};
  check(cudnnSetTensorNdDescriptor(stateDesc, CUDNN_DATA_FLOAT, 3, dims, strides));
  check(cudnnGetRNNWeightSpaceSize(handle, rnn, &weightBytes));
  check(cudnnGetRNNTempSpaceSizes(handle, rnn, mode, xDesc, &workBytes, &reserveBytes));
  work = allocate(workBytes);
  reserve = allocate(reserveBytes);
  lengthsOnDevice = allocate(lengths.size() * sizeof(int32_t));
  check(cudaMemcpy(lengthsOnDevice, lengths.data(), lengths.size() * sizeof(int32_t), cudaMemcpyHostToDevice));
}
