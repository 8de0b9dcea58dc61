// What the examples share: status checks, device buffers, and descriptors that destroy themselves.
#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cstdio>
#include <memory>

#include "reference.h"

inline constexpr float one = 1, zero = 0;

/// Every example takes one argument: `faulty` or `fixed`.
bool wantsFault(int argc, char** argv);
/// Ends the program with 77 if there is none.
void requireGpu();

/// A failure is printed, and the program goes on, as a careless one would.
void check(cudnnStatus_t status);
void check(cudaError_t status);
void fail(const char* who, const char* what);
/// Says whether they agree, to within that share of the largest expected value.
void compare(const char* name, const Values& got, const Values& expected, double tolerance = 2e-3);
/// 0 if nothing has failed or differed.
int verdict();

/// A handle, a descriptor or a buffer, which converts to the pointer that cuDNN takes.
template <class Struct>
struct Owned {
  std::shared_ptr<Struct> held;
  [[nodiscard]] Struct* get() const { return held.get(); }
  operator Struct*() const { return get(); }
};

template <class Object, class Status>
Object objectMadeBy(Status (*create)(Object*));

/// The functions are called directly, and no address of one is taken, which a portable build could not resolve.
template <auto create, auto destroy>
auto make() {
  decltype(objectMadeBy(create)) object = nullptr;
  if (create(&object) != 0) fail("The library", "it cannot create an object");
  return Owned<std::remove_pointer_t<decltype(object)>>{{object, [](auto* made) { destroy(made); }}};
}

Owned<cudnnContext> gpuHandle();
/// It does not take turns with the default stream.
Owned<CUstream_st> nonBlockingStream();
Owned<cudnnTensorStruct> tensor(Shape shape, cudnnDataType_t type = CUDNN_DATA_FLOAT,
                                cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW);
Owned<cudnnFilterStruct> filter(Shape shape, cudnnDataType_t type = CUDNN_DATA_FLOAT,
                                cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW);
/// With stride 1, computed in float.
Owned<cudnnConvolutionStruct> convolution(int padding);
Owned<cudnnActivationStruct> reluActivation();
Owned<cudnnPoolingStruct> maxPooling2x2();

struct Buffer : Owned<void> {
  [[nodiscard]] float* floats() const { return static_cast<float*>(get()); }
};
Buffer allocate(size_t bytes);
/// As float or half.
Buffer upload(const Values& values, cudnnDataType_t type = CUDNN_DATA_FLOAT);
/// It first waits for all streams.
Values download(const void* buffer, size_t count, cudnnDataType_t type = CUDNN_DATA_FLOAT);
