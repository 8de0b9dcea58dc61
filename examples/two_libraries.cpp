// cuDNN on one stream, and cuBLAS on another, with no event between them. The product may read the activations before
// they are there.
// Draws with --deep: stream-race
#include "support/blas.h"

int main(int argc, char** argv) {
  const bool faulty = wantsFault(argc, argv);
  const auto handle = gpuHandle();
  const auto blas = blasHandle();
  constexpr int side = 16;
  const Shape square{1, 1, side, side};
  const Values input = pattern(square.count()), weights = pattern(square.count(), 1);
  const Buffer x = upload(input), w = upload(weights), hidden = upload(Values(square.count()));
  const Buffer y = allocate(square.count() * sizeof(float));
  const auto first = nonBlockingStream(), second = nonBlockingStream();
  const auto ready = make<cudaEventCreate, cudaEventDestroy>();
  check(cudnnSetStream(handle, first));
  check(cublasSetStream(blas, second));

  check(cudnnActivationForward(handle, reluActivation(), &one, tensor(square), x, &zero, tensor(square), hidden));
  check(cudaEventRecord(ready, first));
  if (!faulty) check(cudaStreamWaitEvent(second, ready, 0));
  check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, w.floats(), side, hidden.floats(), side,
                    &zero, y.floats(), side));

  compare("y", download(y, square.count()), reference::multiply(reference::relu(input), weights, side));
  return verdict();
}
