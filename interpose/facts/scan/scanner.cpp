#include "interpose/facts/scan/scanner.h"

#include <dlfcn.h>

#include <chrono>

#include "checker/model/extent.h"
#include "interpose/facts/locate.h"
#include "interpose/facts/scan/kernel_code.h"
#include "interpose/system/modules.h"
#include "interpose/system/toolkit_library.h"

namespace cudnncheck {
namespace {

constexpr unsigned scanThreads = 512, mostScanBlocks = 512;

/// In the upper 16 bits of an element. For a type that has none, bits that no unit has.
uint32_t exponentOf(DataType type) {
  if (type == DataType::Half) return 0x7C00;
  if (type == DataType::Double) return 0x7FF0;
  return type == DataType::Float || type == DataType::BFloat16 ? 0x7F80 : 0x10000;
}

/// Returns false if that takes long, as it does for ever after a fault.
bool awaitDelivery(const volatile ScanSums& sums, std::chrono::steady_clock::time_point deadline) {
  while (sums.checksum == 0 || sums.nonFinite == 0)
    if (std::chrono::steady_clock::now() > deadline) return false;
  return true;
}

}  // namespace

Scanner::Functions Scanner::findFunctions() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  Functions found;
  for (const char* name :
       {"cuModuleLoadData", "cuCtxGetDevice", "cuDeviceGetAttribute", "cuCtxGetCurrent", "cuMemAllocHost_v2",
        "cuModuleGetFunction", "cuStreamSynchronize", "cuLaunchKernel", "cuMemcpyDtoHAsync_v2", pinged.data()})
    found[name] = driver ? realDlsym()(driver, name) : nullptr;
  dlerror();
  return found;
}

template <class Function, class... Arguments>
CUresult Scanner::call(const char* name, Arguments... arguments) {
  if (!functions_) functions_ = new Functions(findFunctions());
  void* function = functions_.load()->at(name);
  return function ? reinterpret_cast<Function*>(function)(arguments...) : CUDA_ERROR_NOT_INITIALIZED;
}

CUmodule Scanner::loadKernel() {
  const auto load = [&](const char* code) {
    CUmodule module = nullptr;
    return *code != 0 && call<decltype(cuModuleLoadData)>("cuModuleLoadData", &module, code) == CUDA_SUCCESS ? module
                                                                                                             : nullptr;
  };
  if (CUmodule module = load(builtScanKernel())) return module;
  CUdevice device = 0;
  int major = 0, minor = 0;
  call<decltype(cuCtxGetDevice)>("cuCtxGetDevice", &device);
  call<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute", &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                       device);
  call<decltype(cuDeviceGetAttribute)>("cuDeviceGetAttribute", &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                       device);
  void* nvrtc = openToolkitLibrary("libnvrtc", "cuda_nvrtc");
  constexpr int knownToEveryNvrtc = 80;  // a newer GPU runs that too
  CUmodule module =
      nvrtc ? load(compileScanKernel(nvrtc, std::min(10 * major + minor, knownToEveryNvrtc)).c_str()) : nullptr;
  dlerror();
  return module;
}

Scanner::Place Scanner::placeInThisContext() {
  CUcontext context = nullptr;
  call<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent", &context);
  if (!context) return {};
  std::unique_lock lock(mutex_);
  if (const auto known = places_.find(context); known != places_.end()) return known->second;
  lock.unlock();  // the driver loads its compiler now
  Place place;
  CUmodule module = loadKernel();
  void* sums = nullptr;
  if (module &&
      call<decltype(cuMemAllocHost)>("cuMemAllocHost_v2", &sums,
                                     size_t{mostScanJobs} * mostScanBlocks * sizeof(ScanSums)) == CUDA_SUCCESS) {
    place.sums = static_cast<ScanSums*>(sums);
    call<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &place.kernel, module, "scan");
  }
  lacksKernel_ = !place.kernel;
  lock.lock();
  return places_.try_emplace(context, place).first->second;
}

int Scanner::run(uint64_t streamHandle, std::span<const Request> requests) {
  auto* stream = reinterpret_cast<CUstream>(streamHandle);
  const auto wait = [&] { return call<decltype(cuStreamSynchronize)>("cuStreamSynchronize", stream); };
  const Place place = requests.empty() ? Place{} : placeInThisContext();
  if (!place.kernel) return wait();
  const std::lock_guard lock(mutex_);  // for the sums
  const LongWork longWork;

  ScanJobs all{};
  const std::span jobs(all.jobs);
  const auto batch = requests.first(std::min(requests.size(), jobs.size()));
  uint64_t longest = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    const BufferUse& use = *batch[row].use;
    const DataType type = batch[row].countsNonFinite && use.layout ? use.layout->type : DataType::Untyped;
    jobs[row] = {use.address(),
                 static_cast<uint64_t>(use.bytes()) / 2,
                 reinterpret_cast<uint64_t>(place.sums + row * mostScanBlocks),
                 static_cast<uint32_t>(std::max<int64_t>(elementBytes(type) / 2, 1)) - 1,
                 exponentOf(type),
                 use.saved != SavedForBackward::None};
    longest = std::max<uint64_t>(longest, jobs[row].units);
  }
  constexpr uint64_t unitsPerBlock = uint64_t{32} * scanThreads;
  const auto blocks = static_cast<unsigned>(std::min<uint64_t>(longest / unitsPerBlock + 1, mostScanBlocks));
  const auto sumsOf = [&](size_t row) { return std::span(place.sums + row * mostScanBlocks, blocks); };
  for (size_t row = 0; row < batch.size(); ++row) std::fill_n(sumsOf(row).begin(), blocks, ScanSums{});
  void* parameter = &all;
  CUresult status =
      call<decltype(cuLaunchKernel)>("cuLaunchKernel", place.kernel, blocks, static_cast<unsigned>(batch.size()), 1U,
                                     scanThreads, 1U, 1U, 0U, stream, &parameter, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  for (size_t row = 0; row < batch.size() && status == CUDA_SUCCESS; ++row) {
    Scan scan{.isKnown = true};
    for (const volatile ScanSums& sums : sumsOf(row)) {
      if (status == CUDA_SUCCESS && !awaitDelivery(sums, deadline)) status = wait();
      scan.checksum = (scan.checksum + sums.checksum / 2) & (UINT64_MAX / 2);
      scan.nonFinite += sums.nonFinite / 2;
    }
    if (status == CUDA_SUCCESS) *batch[row].result = scan;
  }
  return status;
}

std::vector<int64_t> Scanner::readIntegers(uint64_t streamHandle, uint64_t address, CType type, int64_t count) {
  auto* stream = reinterpret_cast<CUstream>(streamHandle);
  std::vector<std::byte> bytes(static_cast<size_t>(count * sizeOf(type)));
  const bool arrived = call<decltype(cuMemcpyDtoHAsync)>("cuMemcpyDtoHAsync_v2", bytes.data(), address, bytes.size(),
                                                         stream) == CUDA_SUCCESS &&
                       call<decltype(cuStreamSynchronize)>("cuStreamSynchronize", stream) == CUDA_SUCCESS;
  std::vector<int64_t> values(arrived ? static_cast<size_t>(count) : 0);
  readElements(reinterpret_cast<uint64_t>(bytes.data()), type, values);
  return values;
}

void Scanner::forgetContexts() {
  const std::lock_guard lock(mutex_);
  places_.clear();
}

void Scanner::ping() {
  size_t limit = 0;
  call<decltype(cuCtxGetLimit)>(pinged.data(), &limit, CU_LIMIT_STACK_SIZE);
}

}  // namespace cudnncheck
