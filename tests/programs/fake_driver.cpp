// Just enough of a driver for cudnncheck to ask about pointers, and to search for a fix, on a machine with no GPU.
// cuDNN finds it unusable. FAKE_GPU may be "full" or "exclusive".
#include <cuda.h>
#include <sys/mman.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr uint64_t memoryStart = uint64_t{1} << 44, memoryBytes = uint64_t{1} << 26;  // as in live/garbage.py

bool gpuIs(std::string_view state) {
  const char* given = std::getenv("FAKE_GPU");
  return given && given == state;
}

}  // namespace

/// The memory is one allocation, unless a test gives a MiB of it an allocation of its own by writing the size here.
std::array<uint64_t, (memoryBytes >> 20)> fakeAllocations{};
uint64_t fakeBufferId = 0;

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute* attributes, void** data, CUdeviceptr ptr) {
  const uint64_t own = ptr - memoryStart < memoryBytes ? fakeAllocations[(ptr - memoryStart) >> 20] : 0;
  const uint64_t start = own != 0 ? ptr >> 20 << 20 : memoryStart, bytes = own != 0 ? own : memoryBytes;
  for (unsigned index = 0; index < numAttributes && ptr - start < bytes; ++index) {
    if (attributes[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *static_cast<unsigned*>(data[index]) = CU_MEMORYTYPE_DEVICE;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) *static_cast<int*>(data[index]) = 0;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_BUFFER_ID) *static_cast<uint64_t*>(data[index]) = fakeBufferId;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR) *static_cast<uint64_t*>(data[index]) = start;
    if (attributes[index] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) *static_cast<uint64_t*>(data[index]) = bytes;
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

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  *total = size_t{8} << 30;
  *free = gpuIs("full") ? memoryBytes : *total;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice dev) {
  *uuid = {{1, -2, 3}};
  return dev == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int len, CUdevice /*dev*/) {
  std::snprintf(name, static_cast<size_t>(len), "a fake GPU");
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) {
  return gpuIs("exclusive") ? CUDA_ERROR_DEVICE_UNAVAILABLE : CUDA_SUCCESS;
}

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuStreamCreate(CUstream*, unsigned) { return CUDA_SUCCESS; }
CUresult cuStreamBeginCapture(CUstream, CUstreamCaptureMode) { return CUDA_SUCCESS; }

CUresult cuMemAllocAsync(CUdeviceptr* dptr, size_t bytesize, CUstream /*hStream*/) {
  *dptr = reinterpret_cast<CUdeviceptr>(
      mmap(nullptr, bytesize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  return CUDA_SUCCESS;
}
