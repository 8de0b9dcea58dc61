// A refused call in the middle of everything that the search for its fix must leave alone. It prints what it sees.
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cstdio>
#include <vector>

#include "examples/support/support.h"

int main() {
  constexpr size_t bytes = 1 << 22;
  cudnnHandle_t handle = nullptr;
  cudaStream_t stream = nullptr;
  char* memory = nullptr;
  check(cudnnCreate(&handle));
  check(cudaStreamCreate(&stream));
  check(cudnnSetStream(handle, stream));
  check(cudaMalloc(reinterpret_cast<void**>(&memory), 8 * bytes));
  check(cudaMemset(memory, 7, 8 * bytes));
  const auto data = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  const auto parameters = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  const auto relu = make<cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor>();
  check(cudnnSetTensor4dDescriptor(data.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_HALF, 8, 32, 16, 16));
  check(cudnnDeriveBNTensorDescriptor(parameters.get(), data.get(), CUDNN_BATCHNORM_SPATIAL));
  check(cudnnSetActivationDescriptor(relu.get(), CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));

  cudnnSetConvolutionGroupCount(make<cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor>().get(), 0);
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMemsetAsync(memory, 7, bytes, stream));
  for (int repeat = 0; repeat < 3; ++repeat)
    std::printf("status %d\n",
                cudnnBatchNormalizationForwardTrainingEx(
                    handle, CUDNN_BATCHNORM_SPATIAL, CUDNN_BATCHNORM_OPS_BN_ACTIVATION, &one, &zero, data.get(), memory,
                    nullptr, nullptr, data.get(), memory + bytes, parameters.get(), memory + 2 * bytes,
                    memory + 3 * bytes, 0.1, nullptr, nullptr, 1e-5, memory + 4 * bytes, memory + 5 * bytes, relu.get(),
                    memory + 6 * bytes, bytes, memory + 7 * bytes, bytes));
  cudaGraph_t graph = nullptr;
  size_t nodes = 0;
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphGetNodes(graph, nullptr, &nodes));

  std::vector<char> text(1024), contents(8 * bytes);
  cudnnGetLastErrorString(text.data(), text.size());
  check(cudaMemcpy(contents.data(), memory, contents.size(), cudaMemcpyDeviceToHost));
  std::printf("%zu node captured, memory %s, CUDA error %d, last error '%s'\n", nodes,
              contents == std::vector<char>(contents.size(), 7) ? "untouched" : "changed", cudaGetLastError(),
              text.data());
}
