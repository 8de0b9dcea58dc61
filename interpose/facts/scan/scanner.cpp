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
constexpr unsigned scanThreads = 512, mostScanBlocks = 512, unitsPerBlock = 32 * scanThreads;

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
  unsigned blocks = 1;
  for (size_t row = 0; row < batch.size(); ++row) {
    const BufferUse& use = *batch[row].use;
    const DataType type = batch[row].countsNonFinite && use.layout ? use.layout->type : DataType::Untyped;
    const uint64_t units = static_cast<uint64_t>(use.bytes()) / 2;
    jobs[row] = {use.address(),
                 units,
                 reinterpret_cast<uint64_t>(place.sums + row),
                 static_cast<unsigned>(std::min<uint64_t>(units / unitsPerBlock + 1, mostScanBlocks)),
                 static_cast<uint32_t>(std::max<int64_t>(elementBytes(type) / 2, 1)) - 1,
                 exponentOf(type),
                 use.saved != SavedForBackward::None};
    blocks = std::max(blocks, jobs[row].blocks);
    place.sums[row] = {};
  }
  void* parameter = &all;
  CUresult status = DeviceCalls::get().launch(place.kernel, blocks, static_cast<unsigned>(batch.size()), 1U,
                                              scanThreads, 1U, 1U, 0U, stream, &parameter, nullptr);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  for (size_t row = 0; row < batch.size() && status == CUDA_SUCCESS; ++row) {
    const volatile ScanSums& sums = place.sums[row];
    if (!awaitDelivery(sums, deadline)) status = wait();
    if (status == CUDA_SUCCESS) *batch[row].result = {true, sums.checksum / 2, sums.nonFinite / 2};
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
