// Just enough of a driver for cudnncheck to ask about pointers on a machine with no GPU. cuDNN finds it unusable.
#include <cuda.h>

#include <cstdint>

namespace {

constexpr uint64_t memoryStart = uint64_t{1} << 44, memoryBytes = uint64_t{1} << 26;  // as in live/garbage.py

}  // namespace

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute* attributes, void** data, CUdeviceptr ptr) {
  for (unsigned index = 0; index < numAttributes && ptr - memoryStart < memoryBytes; ++index) {
    if (attributes[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *static_cast<unsigned*>(data[index]) = CU_MEMORYTYPE_DEVICE;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *static_cast<int*>(data[index]) = 0;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *static_cast<uint64_t*>(data[index]) = memoryStart;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<uint64_t*>(data[index]) = memoryBytes;
  }
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void*, CUpointer_attribute, CUdeviceptr) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuDeviceGetAttribute(int*, CUdevice_attribute, CUdevice) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuCtxGetDevice(CUdevice*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuCtxPushCurrent(CUcontext) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuCtxPopCurrent(CUcontext*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuStreamGetCtx(CUstream, CUcontext*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus*) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuMemGetInfo(size_t*, size_t*) { return CUDA_ERROR_NOT_SUPPORTED; }
