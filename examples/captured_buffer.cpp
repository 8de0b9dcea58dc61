// A CUDA graph that is launched after the weights of its convolution were freed. They are read from memory that has a
// new owner.
// Draws with --deep: captured-buffer-freed
#include "support/support.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const Shape images{2, 8, 8, 8}, filters{8, 8, 3, 3};
  const Values input = pattern(images.count()), weights = pattern(filters.count(), 1);
  const Buffer x = upload(input), y = allocate(images.count() * sizeof(float));
  Buffer w = upload(weights);
  const auto stream = nonBlockingStream();
  check(cudnnSetStream(handle, stream));

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  check(cudnnConvolutionForward(handle, &one, tensor(images), x, filter(filters), w, convolution(1),
                                CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, nullptr, 0, &zero, tensor(images), y));
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  if (faulty) w = {};
  const Buffer unrelated = upload(Values(filters.count(), 1));
  check(cudaGraphLaunch(executable, stream));

  compare("y", download(y, images.count()), reference::convolve(input, images, weights, filters, 1));
  check(cudaGraphExecDestroy(executable));
  check(cudaGraphDestroy(graph));
  return verdict();
}
