#include "interpose/facts/scan/scanner.h"

#include <chrono>

#include "checker/model/extent.h"
#include "interpose/device/device_calls.h"
#include "interpose/device/kernel_module.h"
#include "interpose/facts/locate.h"

namespace cudnncheck {
namespace {

constexpr KernelFile scanKernelFiles[] = {
#include "scan_kernel.inc"
};
constexpr unsigned mostScanBlocks = 512, unitsPerBlock = 32 * scanThreads;

Exponents exponentsOf(DataType type) {
  switch (type) {
    case DataType::Half: return {0x7C007C00, 0x7C007C00};
    case DataType::BFloat16: return {0x7F807F80, 0x7F807F80};
    case DataType::Float: return {0x7F800000, 0x7F800000};
    case DataType::Double: return {0, 0x7FF00000};
    default: return {};
  }
}

/// Returns false if that takes long, as it does for ever after a fault.
bool awaitDelivery(const volatile ScanSums& sums, std::chrono::steady_clock::time_point deadline) {
  while (sums.checksum == 0 || sums.nonFinite == 0)
    if (std::chrono::steady_clock::now() > deadline) return false;
  return true;
}

}  // namespace

Scanner::Place Scanner::placeInThisContext() {
  CUcontext context = nullptr;
  DeviceCalls::get().currentContext(&context);
  if (!context) return {};
  std::unique_lock lock(mutex_);
  if (const auto known = places_.find(context); known != places_.end()) return known->second;
  lock.unlock();  // the driver loads its compiler now
  Place place;
  CUmodule module = loadKernels(scanKernelFiles);
  void* sums = nullptr;
  if (module && DeviceCalls::get().allocatePinned(&sums, mostScanJobs * sizeof(ScanSums)) == CUDA_SUCCESS) {
    place.sums = static_cast<ScanSums*>(sums);
    DeviceCalls::get().findKernel(&place.kernel, module, "scan");
  }
  lacksKernel_ = !place.kernel;
  lock.lock();
  return places_.try_emplace(context, place).first->second;
}

int Scanner::run(uint64_t streamHandle, std::span<const Request> requests) {
  auto* stream = reinterpret_cast<CUstream>(streamHandle);
  const auto wait = [&] { return DeviceCalls::get().synchronize(stream); };
  const Place place = requests.empty() ? Place{} : placeInThisContext();
  if (!place.kernel) return wait();
  const std::lock_guard lock(mutex_);  // for the sums
  const LongWork longWork;

  ScanJobs all{};
  const std::span jobs(all.jobs);
  const auto batch = requests.first(std::min(requests.size(), jobs.size()));
  unsigned blocks = 0;
  for (size_t index = 0; index < batch.size(); ++index) {
    const BufferUse& use = *batch[index].use;
    const DataType type = batch[index].countsNonFinite && use.layout ? use.layout->type : DataType::Untyped;
    const uint64_t units = static_cast<uint64_t>(use.bytes()) / 2;
    jobs[index] = {use.address(),
                   units,
                   reinterpret_cast<uint64_t>(place.sums + index),
                   exponentsOf(type),
                   static_cast<unsigned>(std::min<uint64_t>(units / unitsPerBlock + 1, mostScanBlocks)),
                   use.saved != SavedForBackward::None};
    blocks += jobs[index].blocks;
    place.sums[index] = {};
  }
  void* parameter = &all;
  CUresult status =
      DeviceCalls::get().launch(place.kernel, blocks, 1U, 1U, scanThreads, 1U, 1U, 0U, stream, &parameter, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  for (size_t index = 0; index < batch.size() && status == CUDA_SUCCESS; ++index) {
    const volatile ScanSums& sums = place.sums[index];
    if (!awaitDelivery(sums, deadline)) status = wait();
    if (status == CUDA_SUCCESS) *batch[index].result = {true, sums.checksum / 2, sums.nonFinite / 2};
  }
  return status;
}

std::vector<int64_t> Scanner::readIntegers(uint64_t streamHandle, uint64_t address, CType type, int64_t count) {
  auto* stream = reinterpret_cast<CUstream>(streamHandle);
  std::vector<std::byte> bytes(static_cast<size_t>(count * sizeOf(type)));
  const bool arrived = DeviceCalls::get().download(bytes.data(), address, bytes.size(), stream);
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
  DeviceCalls::get().contextLimit(&limit, CU_LIMIT_STACK_SIZE);
}

}  // namespace cudnncheck
