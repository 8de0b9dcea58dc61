// The descriptors and spaces of one recurrent layer in float, whose sequences all have one length.
#pragma once

#include "support.h"

struct RecurrentLayer {
  RecurrentLayer(cudnnHandle_t handle, reference::Network network, cudnnForwardMode_t mode);

  Owned<cudnnRNNStruct> rnn;
  Owned<cudnnRNNDataStruct> xDesc, yDesc;
  Owned<cudnnTensorStruct> stateDesc;
  std::vector<int32_t> lengths;
  size_t xCount, yCount, weightBytes = 0, workBytes = 0, reserveBytes = 0;
  Buffer work, reserve, lengthsOnDevice;

  [[nodiscard]] const int32_t* deviceLengths() const { return static_cast<const int32_t*>(lengthsOnDevice.get()); }
};
