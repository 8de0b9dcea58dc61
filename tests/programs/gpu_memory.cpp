// Hands cuDNN every kind of memory there is. Its argument names one case; without one, it lists them.
#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <map>
#include <string>
#include <thread>

#include "examples/support/support.h"
#include "include/cudnncheck.h"

namespace {

constexpr size_t megabytes2 = size_t{2} << 20;
constexpr size_t bytes = 4096;
cudnnHandle_t handle;

Owned<cudnnTensorStruct> tensorOf(size_t size) {
  auto tensor = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  check(cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 4, 1, 1,
                                   static_cast<int>(size / 16)));
  return tensor;
}

void fill(void* memory, size_t size = bytes) { check(cudnnSetTensor(handle, tensorOf(size).get(), memory, &one)); }

template <class Allocator>
void* allocated(Allocator allocator, size_t size = bytes) {
  void* memory = nullptr;
  check(allocator(&memory, size));
  return memory;
}
cudaError_t device(void** memory, size_t size) { return cudaMalloc(memory, size); }
cudaError_t pinned(void** memory, size_t size) { return cudaMallocHost(memory, size); }
cudaError_t managed(void** memory, size_t size) { return cudaMallocManaged(memory, size); }
cudaError_t pooled(void** memory, size_t size) { return cudaMallocAsync(memory, size, nullptr); }

void* freed(void* memory) {
  check(cudaFree(memory));
  return memory;
}

/// The second block of a pool that declares them.
char* poolBlock(size_t size = bytes) {
  auto* pool = static_cast<char*>(allocated(device, megabytes2));
  cudnncheck_block_allocated(pool, bytes);
  cudnncheck_block_allocated(pool + bytes, size);
  return pool + bytes;
}

char* givenBack(char* block) {
  cudnncheck_block_freed(block);
  return block;
}

/// Reserves 8 MiB, and maps the first 4 in two pieces.
void* mappedByHand() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto find = [&]<class Function>(const char* name) { return reinterpret_cast<Function*>(dlsym(driver, name)); };
  CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUdeviceptr start = 0;
  find.operator()<decltype(cuMemAddressReserve)>("cuMemAddressReserve")(&start, 4 * megabytes2, 0, 0, 0);
  for (const CUdeviceptr piece : {start, start + megabytes2}) {
    CUmemGenericAllocationHandle memory = 0;
    find.operator()<decltype(cuMemCreate)>("cuMemCreate")(&memory, megabytes2, &properties, 0);
    find.operator()<decltype(cuMemMap)>("cuMemMap")(piece, megabytes2, 0, memory, 0);
  }
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  find.operator()<decltype(cuMemSetAccess)>("cuMemSetAccess")(start, 2 * megabytes2, &access, 1);
  return reinterpret_cast<void*>(start);
}

void allocatedInsideCapture() {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  void* memory = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudnnSetStream(handle, stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMallocAsync(&memory, bytes, stream));
  fill(memory);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&ready, graph, 0));
  check(cudaGraphLaunch(ready, stream));
  fill(memory);
}

void twoThreads(bool shareHandle) {
  const auto tensor = tensorOf(bytes);
  const auto second = make<cudnnCreate, cudnnDestroy>();
  std::atomic<int> ready = 0;
  const auto work = [&](cudnnHandle_t own, void* memory) {
    for (++ready; ready < 2;) std::this_thread::yield();
    for (int round = 0; round < 20; ++round) check(cudnnScaleTensor(own, tensor.get(), memory, &one));
  };
  std::thread other(work, shareHandle ? handle : second.get(), allocated(device));
  work(handle, allocated(device));
  other.join();
}

void transformWithin(int offset, int outputBatchStride) {
  const auto input = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  const auto output = make<cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>();
  check(cudnnSetTensor4dDescriptorEx(input.get(), CUDNN_DATA_FLOAT, 2, 4, 2, 2, 32, 4, 2, 1));
  check(cudnnSetTensor4dDescriptorEx(output.get(), CUDNN_DATA_FLOAT, 2, 4, 2, 2, outputBatchStride, 4, 2, 1));
  auto* both = static_cast<float*>(allocated(device));
  check(cudnnTransformTensor(handle, &one, input.get(), both, &zero, output.get(), both + offset));
}

template <class Scalar>
void scaleBy(Scalar value) {
  alignas(8) static std::array<Scalar, 4> factor{value};
  check(cudnnScaleTensor(handle, tensorOf(bytes).get(), allocated(device), factor.data()));
}

/// A training loop, whose calls are repeats by the time that `spoil` changes something.
struct BatchNormLoop {
  Owned<cudnnTensorStruct> data = tensorOf(bytes), parameters = tensorOf(bytes);
  void *x = allocated(device), *y = allocated(device), *dx = allocated(device);
  float* small = static_cast<float*>(allocated(device));
  double forwardEpsilon = 1e-5;

  explicit BatchNormLoop(void (*spoil)(BatchNormLoop&)) {
    check(cudnnDeriveBNTensorDescriptor(parameters.get(), data.get(), CUDNN_BATCHNORM_SPATIAL));
    const float alpha = 1, beta = 0;
    for (int step = 0; step < 5; ++step) {
      if (step == 4) check(cudaDeviceSynchronize()), spoil(*this);
      check(cudnnBatchNormalizationForwardTraining(handle, CUDNN_BATCHNORM_SPATIAL, &alpha, &beta, data.get(), x,
                                                   data.get(), y, parameters.get(), small, small + 8, 0.1, nullptr,
                                                   nullptr, forwardEpsilon, small + 16, small + 24));
      check(cudnnBatchNormalizationBackward(handle, CUDNN_BATCHNORM_SPATIAL, &alpha, &beta, &alpha, &beta, data.get(),
                                            x, data.get(), y, data.get(), dx, parameters.get(), small, small + 32,
                                            small + 40, 1e-5, small + 16, small + 24));
    }
  }
};

/// The same for an activation, with scales that are not on the stack, and a backward pass at the end.
struct ActivationLoop {
  Owned<cudnnTensorStruct> data = tensorOf(bytes);
  Owned<cudnnActivationStruct> forward = reluActivation(), backward = forward;
  void *x = allocated(device), *y = allocated(device);
  std::vector<double> beta{0};

  explicit ActivationLoop(void (*spoil)(ActivationLoop&)) {
    for (int step = 0; step < 5; ++step) {
      if (step == 4) check(cudaDeviceSynchronize()), spoil(*this);
      check(cudnnActivationForward(handle, forward, &one, data, x, beta.data(), data, y));
    }
    check(cudnnActivationBackward(handle, backward, &one, data, y, data, y, data, x, &zero, data, allocated(device)));
  }

  /// Another forward pass into the same output, which the loop's next one has to replace.
  void overwriteWithTanh() {
    const auto other = reluActivation();
    check(cudnnSetActivationDescriptor(other, CUDNN_ACTIVATION_TANH, CUDNN_PROPAGATE_NAN, 0));
    check(cudnnActivationForward(handle, other, &one, data, x, &zero, data, y));
  }
  void goBackWithTanh() {
    backward = reluActivation();
    check(cudnnSetActivationDescriptor(backward, CUDNN_ACTIVATION_TANH, CUDNN_PROPAGATE_NAN, 0));
  }
};

void convolveInLoop(int lastGroups) {
  const auto conv = convolution(1);
  const auto images = tensor({1, 4, 4, 4});
  const auto filters = filter({4, 4, 3, 3});
  void *x = allocated(device), *w = allocated(device), *y = allocated(device);
  for (int step = 0; step < 5; ++step) {
    check(cudnnSetConvolutionGroupCount(conv, step == 4 ? lastGroups : 1));
    check(cudnnConvolutionForward(handle, &one, images, x, filters, w, conv, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                                  nullptr, 0, &zero, images, y));
  }
}

}  // namespace

// What comes before a slash is the rule that the case must draw.
int main(int argc, char** argv) {
  static std::vector<float> host(bytes);
  const std::map<std::string, void (*)()> cases{
      {"clean/device", [] { fill(allocated(device)); }},
      {"clean/pinned", [] { fill(allocated(pinned)); }},
      {"clean/managed", [] { fill(allocated(managed)); }},
      {"clean/pooled", [] { fill(allocated(pooled)); }},
      {"clean/registered", [] { check(cudaHostRegister(host.data(), bytes, 0)), fill(host.data()); }},
      {"clean/across-mappings", [] { fill(mappedByHand(), 2 * megabytes2); }},
      {"clean/captured", allocatedInsideCapture},
      {"clean/handle-each", [] { twoThreads(false); }},
      {"clean/handle-passed-on", [] { fill(allocated(device)), std::thread([] { fill(allocated(device)); }).join(); }},
      {"clean/interleaved", [] { transformWithin(16, 32); }},
      {"clean/loop", [] { BatchNormLoop([](BatchNormLoop& /*loop*/) {}); }},
      {"freed-memory/in-loop", [] { BatchNormLoop([](BatchNormLoop& loop) { freed(loop.dx); }); }},
      {"buffer-too-small/in-loop",
       [] { BatchNormLoop([](BatchNormLoop& loop) { freed(loop.dx), loop.dx = allocated(device, bytes - 4); }); }},
      {"backward-differs-from-forward/in-loop",
       [] { BatchNormLoop([](BatchNormLoop& loop) { loop.forwardEpsilon = 1e-3; }); }},
      {"overlapping-arguments/in-loop",
       [] {
         BatchNormLoop([](BatchNormLoop& loop) {
           loop.y = allocated(device, 2 * bytes), loop.dx = static_cast<char*>(loop.y) + 16;
         });
       }},
      {"clean/activation-loop", [] { ActivationLoop([](ActivationLoop& loop) { loop.overwriteWithTanh(); }); }},
      {"backward-differs-from-forward/activation-loop",
       [] { ActivationLoop([](ActivationLoop& loop) { loop.goBackWithTanh(); }); }},
      {"wrong-scalar-type/in-loop", [] { ActivationLoop([](ActivationLoop& loop) { loop.beta[0] = 1; }); }},
      {"clean/convolution-loop", [] { convolveInLoop(1); }},
      {"group-count-ignored/in-loop", [] { convolveInLoop(2); }},
      {"clean/declared-block", [] { fill(poolBlock()); }},
      {"clean/declared-anew",
       [] {
         char* block = givenBack(poolBlock(16));
         cudnncheck_block_allocated(block - 16, 2 * bytes);
         fill(block);
       }},
      {"clean/declared-pool-gone",
       [] {
         freed(givenBack(poolBlock()) - bytes);
         fill(static_cast<char*>(allocated(device, megabytes2)) + bytes);
       }},
      {"buffer-too-small/declared-block", [] { fill(poolBlock(bytes - 4)); }},
      {"freed-memory/declared-block", [] { fill(givenBack(poolBlock())); }},
      {"clean/tiny-alpha", [] { scaleBy(1e-30F); }},
      {"buffer-too-small/device", [] { fill(allocated(device, bytes - 4)); }},
      {"buffer-too-small/pinned", [] { fill(allocated(pinned, bytes / 4)); }},
      {"buffer-too-small/managed", [] { fill(allocated(managed, bytes / 2)); }},
      {"buffer-too-small/pooled", [] { fill(static_cast<char*>(allocated(pooled)) + 16); }},
      {"buffer-too-small/past-mappings", [] { fill(mappedByHand(), 3 * megabytes2); }},
      {"freed-memory/small", [] { allocated(device), fill(freed(allocated(device))); }},
      {"freed-memory/large", [] { fill(freed(allocated(device, 100 * megabytes2))); }},
      {"freed-memory/managed", [] { allocated(managed), fill(freed(allocated(managed))); }},
      {"freed-memory/pooled", [] { fill(freed(allocated(pooled))); }},
      {"host-memory-for-device/heap", [] { fill(host.data()); }},
      {"host-memory-for-device/stack", [] { fill(std::array<float, 4>{}.data(), 16); }},
      {"device-memory-for-host/alpha",
       [] { check(cudnnScaleTensor(handle, tensorOf(bytes).get(), allocated(device), allocated(device))); }},
      {"invalid-pointer/number", [] { fill(reinterpret_cast<void*>(0x1000)); }},
      {"null-pointer/output", [] { fill(nullptr); }},
      {"misaligned-pointer/output", [] { fill(static_cast<char*>(allocated(device, 2 * bytes)) + 2); }},
      {"overlapping-arguments/slices", [] { transformWithin(12, 32); }},
      {"output-overlaps-itself/batch", [] { transformWithin(512, 8); }},
      {"wrong-scalar-type/double", [] { scaleBy(0.1); }},
      {"wrong-scalar-type/half", [] { scaleBy(uint16_t{0x3C00}); }},  // a half 1
      {"wrong-scalar-type/integer", [] { scaleBy(1); }},
      {"handle-shared-by-threads/scale", [] { twoThreads(true); }},
  };
  if (argc != 2 || !cases.contains(argv[1])) {
    for (const auto& entry : cases) std::puts(entry.first.c_str());
    return argc == 1 ? 0 : 2;
  }
  requireGpu();
  check(cudnnCreate(&handle));
  cases.find(argv[1])->second();
  check(cudaDeviceSynchronize());
}
