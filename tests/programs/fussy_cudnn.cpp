// In front of the real cuDNN, a handle that needs no GPU and two functions that refuse NCHW. For the plumbing only.
// With any other layout they succeed for a batch of up to 1000, or do what FUSSY_CUDNN says: "crash" or "hang".
#include <cudnn.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

cudnnStatus_t answerFor(cudnnTensorDescriptor_t cDesc) {
  cudnnDataType_t type{};
  int rank = 0, dims[4], strides[4];
  cudnnGetTensorNdDescriptor(cDesc, 4, &type, &rank, dims, strides);
  if (strides[1] != 1 || dims[0] > 1000) return CUDNN_STATUS_NOT_SUPPORTED;
  std::puts("a line that the program must not print");
  std::fflush(stdout);
  const char* given = std::getenv("FUSSY_CUDNN");
  const std::string_view misdeed = given ? given : "";
  if (misdeed == "crash") std::raise(SIGFPE);
  if (misdeed == "hang") pause();
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  static char context = 0;
  *handle = reinterpret_cast<cudnnHandle_t>(&context);
  if (std::FILE* starts = std::fopen("starts", "a")) {
    std::fprintf(starts, "%d\n", getpid());
    std::fclose(starts);
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t, cudaStream_t) { return CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnAddTensor(cudnnHandle_t /*handle*/, const void* /*alpha*/, cudnnTensorDescriptor_t /*aDesc*/,
                             const void* /*A*/, const void* /*beta*/, cudnnTensorDescriptor_t cDesc, void* /*C*/) {
  return answerFor(cDesc);
}

cudnnStatus_t cudnnGetReductionIndicesSize(cudnnHandle_t /*handle*/, cudnnReduceTensorDescriptor_t /*reduceTensorDesc*/,
                                           cudnnTensorDescriptor_t /*aDesc*/, cudnnTensorDescriptor_t cDesc,
                                           size_t* /*sizeInBytes*/) {
  return answerFor(cDesc);
}
