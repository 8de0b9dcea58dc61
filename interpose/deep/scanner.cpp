#include "interpose/deep/scanner.h"

#include <dlfcn.h>

#include "checker/model/extent.h"
#include "interpose/locate.h"
#include "interpose/modules.h"

namespace cudnncheck {
namespace {

constexpr unsigned scanThreads = 512, mostScanBlocks = 512;

/// In the upper 16 bits of an element. For a type that has none, bits that no unit has.
uint32_t exponentOf(DataType type) {
  if (type == DataType::Half) return 0x7C00;
  if (type == DataType::Double) return 0x7FF0;
  return type == DataType::Float || type == DataType::BFloat16 ? 0x7F80 : 0x10000;
}

}  // namespace

template <class Function, class... Arguments>
CUresult Scanner::call(const char* name, Arguments... arguments) {
  void*& function = functions_[name];
  if (void* driver = function ? nullptr : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD))
    function = realDlsym()(driver, name);
  return function ? reinterpret_cast<Function*>(function)(arguments...) : CUDA_ERROR_NOT_INITIALIZED;
}

const Scanner::Place& Scanner::placeInThisContext() {
  CUcontext context = nullptr;
  call<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent", &context);
  const auto [entry, isNew] = places_.try_emplace(context);
  Place& place = entry->second;
  CUmodule module = nullptr;
  void* sums = nullptr;
  if (isNew && context &&
      call<decltype(cuModuleLoadData)>("cuModuleLoadData", &module, scanKernel().c_str()) == CUDA_SUCCESS &&
      call<decltype(cuMemAllocHost)>("cuMemAllocHost_v2", &sums,
                                     ScanJobs().size() * mostScanBlocks * sizeof(ScanSums)) == CUDA_SUCCESS) {
    place.sums = static_cast<ScanSums*>(sums);
    call<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &place.kernel, module, "scan");
  }
  return place;
}

int Scanner::run(uint64_t streamHandle, std::span<const Request> requests) {
  auto* stream = reinterpret_cast<CUstream>(streamHandle);
  const auto wait = [&] { return call<decltype(cuStreamSynchronize)>("cuStreamSynchronize", stream); };
  const std::lock_guard lock(mutex_);
  const Place place = requests.empty() ? Place{} : placeInThisContext();
  if (!place.kernel) return wait();

  ScanJobs jobs;
  const auto batch = requests.first(std::min(requests.size(), jobs.size()));
  uint64_t longest = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    const BufferUse& use = *batch[row].use;
    const DataType type = batch[row].countsNonFinite && use.layout ? use.layout->type : DataType::Untyped;
    jobs[row] = {use.address(), static_cast<uint64_t>(use.bytes()) / 2,
                 reinterpret_cast<uint64_t>(place.sums + row * mostScanBlocks),
                 static_cast<uint32_t>(std::max<int64_t>(elementBytes(type) / 2, 1)) - 1, exponentOf(type)};
    longest = std::max(longest, jobs[row].units);
  }
  constexpr uint64_t unitsPerBlock = uint64_t{32} * scanThreads;
  const auto blocks = static_cast<unsigned>(std::min<uint64_t>(longest / unitsPerBlock + 1, mostScanBlocks));
  void* parameter = &jobs;
  CUresult status =
      call<decltype(cuLaunchKernel)>("cuLaunchKernel", place.kernel, blocks, static_cast<unsigned>(batch.size()), 1U,
                                     scanThreads, 1U, 1U, 0U, stream, &parameter, nullptr);
  if (status == CUDA_SUCCESS) status = wait();
  for (size_t row = 0; row < batch.size() && status == CUDA_SUCCESS; ++row) {
    Scan& scan = *batch[row].result = {.isKnown = true};
    for (const ScanSums& sums : std::span(place.sums + row * mostScanBlocks, blocks)) {
      scan.checksum += sums.checksum;
      scan.nonFinite += sums.nonFinite;
    }
  }
  return status;
}

std::vector<int64_t> Scanner::readIntegers(uint64_t streamHandle, uint64_t address, CType type, int64_t count) {
  auto* stream = reinterpret_cast<CUstream>(streamHandle);
  std::vector<std::byte> bytes(static_cast<size_t>(count * sizeOf(type)));
  const std::lock_guard lock(mutex_);
  const bool arrived = call<decltype(cuMemcpyDtoHAsync)>("cuMemcpyDtoHAsync_v2", bytes.data(), address, bytes.size(),
                                                         stream) == CUDA_SUCCESS &&
                       call<decltype(cuStreamSynchronize)>("cuStreamSynchronize", stream) == CUDA_SUCCESS;
  return readElements(reinterpret_cast<uint64_t>(bytes.data()), type, arrived ? count : 0);
}

void Scanner::forgetContexts() {
  const std::lock_guard lock(mutex_);
  places_.clear();
}

void Scanner::ping() {
  const std::lock_guard lock(mutex_);
  size_t limit = 0;
  call<decltype(cuCtxGetLimit)>(pinged.data(), &limit, CU_LIMIT_STACK_SIZE);
}

}  // namespace cudnncheck
