// The driver's functions with which cudnncheck puts work of its own on a GPU.
#pragma once

#include <cuda.h>

#include "interpose/system/modules.h"

namespace cudnncheck {

template <class Signature>
class DriverFunction {
 public:
  DriverFunction(void* driver, const char* name)
      : function_(driver ? reinterpret_cast<Signature*>(realDlsym()(driver, name)) : nullptr) {}

  template <class... Arguments>
  CUresult operator()(Arguments... arguments) const {
    return function_ ? function_(arguments...) : CUDA_ERROR_NOT_INITIALIZED;
  }

 private:
  Signature* function_;
};

struct DeviceCalls {
  /// Once the program has loaded the driver. The first call must not be under a lock.
  static const DeviceCalls& get();

  void* driver;
  DriverFunction<decltype(cuCtxGetCurrent)> currentContext{driver, "cuCtxGetCurrent"};
  DriverFunction<CUresult(CUcontext, unsigned long long*)> contextId{driver, "cuCtxGetId"};
  DriverFunction<decltype(cuCtxGetDevice)> currentDevice{driver, "cuCtxGetDevice"};
  DriverFunction<decltype(cuCtxGetLimit)> contextLimit{driver, "cuCtxGetLimit"};
  DriverFunction<decltype(cuDeviceGetAttribute)> deviceAttribute{driver, "cuDeviceGetAttribute"};
  DriverFunction<decltype(cuDeviceGetName)> deviceName{driver, "cuDeviceGetName"};
  DriverFunction<decltype(cuDeviceGetPCIBusId)> deviceBus{driver, "cuDeviceGetPCIBusId"};
  DriverFunction<decltype(cuModuleLoadData)> loadModule{driver, "cuModuleLoadData"};
  DriverFunction<decltype(cuModuleGetFunction)> findKernel{driver, "cuModuleGetFunction"};
  DriverFunction<decltype(cuLaunchKernel)> launch{driver, "cuLaunchKernel"};
  DriverFunction<decltype(cuStreamSynchronize)> synchronize{driver, "cuStreamSynchronize"};
  DriverFunction<decltype(cuStreamCreate)> createStream{driver, "cuStreamCreate"};
  DriverFunction<decltype(cuStreamDestroy)> destroyStream{driver, "cuStreamDestroy_v2"};
  DriverFunction<decltype(cuThreadExchangeStreamCaptureMode)> exchangeCaptureMode{driver,
                                                                                  "cuThreadExchangeStreamCaptureMode"};
  DriverFunction<decltype(cuMemAlloc)> allocate{driver, "cuMemAlloc_v2"};
  DriverFunction<decltype(cuMemAllocAsync)> allocateInOrder{driver, "cuMemAllocAsync"};
  DriverFunction<decltype(cuMemFreeAsync)> freeInOrder{driver, "cuMemFreeAsync"};
  DriverFunction<decltype(cuMemHostRegister)> pin{driver, "cuMemHostRegister_v2"};
  DriverFunction<decltype(cuMemHostGetDevicePointer)> deviceAddressOf{driver, "cuMemHostGetDevicePointer_v2"};
  DriverFunction<decltype(cuMemsetD8Async)> fill{driver, "cuMemsetD8Async"};
  DriverFunction<decltype(cuMemcpyAsync)> copy{driver, "cuMemcpyAsync"};
  DriverFunction<decltype(cuMemcpyHtoDAsync)> copyToDevice{driver, "cuMemcpyHtoDAsync_v2"};
  DriverFunction<decltype(cuMemcpyDtoHAsync)> copyToHost{driver, "cuMemcpyDtoHAsync_v2"};

  /// Zeroed host memory that kernels can reach at `onDevice`, and that is never freed. Null if it fails.
  void* pinNewPages(size_t bytes, CUdeviceptr& onDevice) const;
  /// Copies to the host after the stream's work, and waits for the bytes.
  [[nodiscard]] bool download(void* to, CUdeviceptr from, size_t bytes, CUstream stream) const {
    return copyToHost(to, from, bytes, stream) == CUDA_SUCCESS && synchronize(stream) == CUDA_SUCCESS;
  }
};

/// While it lives, this thread may allocate and wait without ruining a capture that is under way on another stream.
class BesideCaptures {
 public:
  BesideCaptures() { DeviceCalls::get().exchangeCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() { DeviceCalls::get().exchangeCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace cudnncheck
