#include "worker/own_calls/own_gpu.h"

#include <dlfcn.h>

#include "worker/gpu_argument.h"

namespace cudnncheck {
namespace {

CUdevice findGpu(std::string_view wanted) {
  CUuuid uuid{};
  const bool hasStarted = DRIVER(cuInit, 0U);
  for (CUdevice device = 0; hasStarted && DRIVER(cuDeviceGetUuid_v2, &uuid, device); ++device)
    if (wanted.empty() || gpuArgument(uuid) == wanted) return device;
  throw std::runtime_error(wanted.empty() ? "there is no GPU" : "a second process does not see this GPU");
}

}  // namespace

void* driverFunction(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  return library ? dlsym(library, name) : nullptr;
}

OwnGpu::OwnGpu(std::string_view uuid, Callee& library) : library_(library), device_(findGpu(uuid)) {
  CUcontext context = nullptr;
  std::array<char, 128> name{};
  if (!DRIVER(cuDevicePrimaryCtxRetain, &context, device_) || !DRIVER(cuCtxSetCurrent, context) ||
      !DRIVER(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device_) ||
      !DRIVER(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING))
    throw std::runtime_error("this GPU does not admit a second process");
  if (library.call("cudnnCreate", &handle_) != 0 || library.call("cudnnSetStream", handle_, stream_) != 0)
    throw std::runtime_error("cuDNN does not start in a second process");
  name_ = name.data();
}

OwnGpu::~OwnGpu() { DRIVER(cuDevicePrimaryCtxReset, device_); }

int64_t OwnGpu::capability() const {
  int major = 0, minor = 0;
  DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_);
  DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_);
  return 10 * major + minor;
}

}  // namespace cudnncheck
