// Added to fake_driver.cpp, enough of CUPTI and the driver for deep mode to start and scan. For the plumbing only.
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "interpose/facts/scan/scan_kernel.h"

namespace {

struct CallbackData {
  int hasReturned;
  const char* functionName;
  const void *functionParams, *functionReturnValue, *symbolName;
};
using Callback = void (*)(void* data, int domain, uint32_t id, const CallbackData* call);

Callback callback = nullptr;
void* callbackData = nullptr;
std::atomic<int> launches;
std::mutex mutex;
std::vector<std::pair<cudnncheck::ScanSums*, uint64_t>> undelivered;  // each with its count of NaNs

/// As the real ones do.
void loadAnotherLibrary() {
  usleep(50'000);
  dlsym(RTLD_DEFAULT, "absent");
}

}  // namespace

extern "C" {

uint64_t fakeBadBuffer = 0;  // which holds a NaN
int fakeIsSlow = 0;          // so that a scan ends only with a wait
CUresult fakeFault = CUDA_SUCCESS;

int fakeLaunches() { return launches; }

/// What the program does through the driver.
void fakeLaunch(const char* kernel) {
  const uint64_t words[12]{};
  const CallbackData call{0, "cuLaunchKernel", words, nullptr, kernel};
  callback(callbackData, 1, 1, &call);
}

void fakeWait() {
  const CUresult result = cuStreamSynchronize(nullptr);
  const CallbackData call{1, "cuCtxSynchronize", nullptr, &result};
  callback(callbackData, 1, 2, &call);
}

int cuptiSubscribe(void** /*subscriber*/, Callback given, void* data) {
  loadAnotherLibrary();
  callback = given, callbackData = data;
  return 0;
}

int cuptiEnableDomain() { return 0; }
int cuptiEnableCallback() { return 0; }
}

CUresult cuCtxGetLimit(size_t*, CUlimit) {
  const CallbackData call{0, "cuCtxGetLimit"};
  callback(callbackData, 1, 0, &call);
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* pctx) { return *pctx = reinterpret_cast<CUcontext>(8), CUDA_SUCCESS; }
CUresult cuMemHostRegister(void*, size_t, unsigned) { return CUDA_SUCCESS; }

CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p, unsigned /*Flags*/) {
  return *pdptr = reinterpret_cast<CUdeviceptr>(p), CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream) {
  const std::lock_guard lock(mutex);
  if (fakeFault != CUDA_SUCCESS) return fakeFault;
  for (const auto& [sums, count] : std::exchange(undelivered, {})) *sums = {1, 2 * count + 1};
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  loadAnotherLibrary();
  return *module = reinterpret_cast<CUmodule>(8), CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule /*hmod*/, const char* /*name*/) {
  return *hfunc = reinterpret_cast<CUfunction>(8), CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream,
                        void** kernelParams, void** /*extra*/) {
  for (const cudnncheck::ScanJob& job : static_cast<cudnncheck::ScanJobs*>(*kernelParams)->jobs)
    if (const std::lock_guard lock(mutex); job.sums != 0)
      undelivered.emplace_back(reinterpret_cast<cudnncheck::ScanSums*>(job.sums), job.data == fakeBadBuffer);
  if (fakeIsSlow == 0) cuStreamSynchronize(nullptr);
  return ++launches, CUDA_SUCCESS;
}
