#include <dlfcn.h>

#include <array>
#include <cstdlib>

#include "installation/inspect.h"

namespace cudnncheck {
namespace {

/// Fails with -1 if the library lacks the function.
template <class... Arguments>
int callIn(void* library, const char* name, Arguments... arguments) {
  void* function = library ? dlsym(library, name) : nullptr;
  return function ? reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) : -1;
}

/// The driver tells the free memory only to a context, and making one is what fails when there is none.
int64_t freeBytesByNvml(void* driver, int device) {
  std::array<char, 32> bus{};
  void* nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (callIn(driver, "cuDeviceGetPCIBusId", bus.data(), static_cast<int>(bus.size()), device) != 0 ||
      callIn(nvml, "nvmlInit_v2") != 0)
    return -1;
  void* gpu = nullptr;
  struct {
    uint64_t total, free, used;
  } memory{};
  const bool isKnown = callIn(nvml, "nvmlDeviceGetHandleByPciBusId_v2", bus.data(), &gpu) == 0 &&
                       callIn(nvml, "nvmlDeviceGetMemoryInfo", gpu, &memory) == 0;
  callIn(nvml, "nvmlShutdown");
  return isKnown ? static_cast<int64_t>(memory.free) : -1;
}

Gpu inspectGpu(void* driver, int device) {
  constexpr int majorAttribute = 75, minorAttribute = 76;
  std::array<char, 128> name{};
  int major = 0, minor = 0;
  size_t total = 0;
  callIn(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
  callIn(driver, "cuDeviceGetAttribute", &major, majorAttribute, device);
  callIn(driver, "cuDeviceGetAttribute", &minor, minorAttribute, device);
  callIn(driver, "cuDeviceTotalMem_v2", &total, device);
  return {name.data(), major * 10 + minor, static_cast<int64_t>(total)};
}

}  // namespace

DriverState inspectDriver(bool withFreeMemory) {
  DriverState state;
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) state.visibleDevices = visible;
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver) {
    state.loadError = dlerror();
    return state;
  }
  int version = 0, count = 0, current = 0;
  const char* name = nullptr;
  const int status = callIn(driver, "cuInit", 0U);
  callIn(driver, "cuGetErrorName", status, &name);
  callIn(driver, "cuDriverGetVersion", &version);
  callIn(driver, "cuDeviceGetCount", &count);
  const bool hasContext = callIn(driver, "cuCtxGetDevice", &current) == 0;
  state.status = status;
  state.statusName = name ? name : std::to_string(status);
  state.version = version;
  state.current = current;
  for (int device = 0; device < count && status == 0; ++device) {
    Gpu& gpu = state.gpus.emplace_back(inspectGpu(driver, device));
    size_t free = 0, total = 0;
    if (!withFreeMemory || device != current) continue;
    const bool isTold = hasContext && callIn(driver, "cuMemGetInfo_v2", &free, &total) == 0;
    gpu.freeBytes = isTold ? static_cast<int64_t>(free) : freeBytesByNvml(driver, device);
  }
  dlerror();
  return state;
}

}  // namespace cudnncheck
