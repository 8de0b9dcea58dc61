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

CUstream driverStreamOf(const Call& call) { return reinterpret_cast<CUstream>(call.stream().value_or(0)); }

}  // namespace

bool Scanner::Results::poll() {
  for (size_t index = 0; index < scans.size(); ++index) {
    const uint64_t checksum = sums[index].checksum, nonFinite = sums[index].nonFinite;
    if (checksum == 0 || nonFinite == 0) return false;
    scans[index].found = {true, checksum / 2, nonFinite / 2};
  }
  return true;
}

bool Scanner::Results::await() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!poll())
    if (std::chrono::steady_clock::now() > deadline) return false;
  return true;
}

Scanner::Place Scanner::placeInThisContext() {
  CUcontext context = nullptr;
  DeviceCalls::get().currentContext(&context);
  if (!context) return {};
  std::unique_lock lock(mutex_);
  if (const auto known = places_.find(context); known != places_.end()) return known->second;
  lock.unlock();  // the driver loads its compiler now
  Place place;
  CUmodule module = loadKernels(scanKernelFiles);
  constexpr size_t bytes = sizeof(ScanSums) * 2 * mostScanJobs;
  if (module) place.sums = static_cast<ScanSums*>(DeviceCalls::get().pinNewPages(bytes, place.sumsOnDevice));
  if (place.sums) DeviceCalls::get().findKernel(&place.kernel, module, "scan");
  lacksKernel_ = !place.kernel;
  lock.lock();
  return places_.try_emplace(context, place).first->second;
}

CUresult Scanner::launch(const Place& place, const Call& call, std::span<const Request> requests, bool isLate,
                         Results& results) {
  const size_t first = isLate ? mostScanJobs : 0, count = std::min<size_t>(requests.size(), mostScanJobs);
  ScanJobs all{.isLate = isLate};
  unsigned blocks = 0;
  results = {place.sums + first, std::vector<PlacedScan>(count)};
  for (size_t index = 0; index < count; ++index) {
    const BufferUse& use = *requests[index].use;
    const DataType type = requests[index].countsNonFinite && use.layout ? use.layout->type : DataType::Untyped;
    const uint64_t units = static_cast<uint64_t>(use.bytes()) / 2;
    all.jobs[index] = {use.address(),
                       units,
                       place.sumsOnDevice + (first + index) * sizeof(ScanSums),
                       exponentsOf(type),
                       static_cast<unsigned>(std::min<uint64_t>(units / unitsPerBlock + 1, mostScanBlocks)),
                       use.saved != SavedForBackward::None};
    blocks += all.jobs[index].blocks;
    place.sums[first + index] = {};
    results.scans[index] = {use.place, requests[index].isAfter};
  }
  void* parameter = &all;
  return DeviceCalls::get().launch(place.kernel, blocks, 1U, 1U, scanThreads, 1U, 1U, 0U, driverStreamOf(call),
                                   &parameter, nullptr);
}

int Scanner::run(OwnedCall& call, std::span<const Request> requests) {
  const auto wait = [&] { return DeviceCalls::get().synchronize(driverStreamOf(call)); };
  const Place place = requests.empty() ? Place{} : placeInThisContext();
  if (!place.kernel) return wait();
  const std::lock_guard lock(mutex_);  // for the sums
  const LongWork longWork;
  Results results;
  CUresult status = launch(place, call, requests, false, results);
  if (status == CUDA_SUCCESS && !results.await() && (status = wait()) == CUDA_SUCCESS) results.poll();
  for (const PlacedScan& scan : results.scans)
    if (scan.found.isKnown) call.add(scan);
  return status;
}

std::optional<Scanner::Results> Scanner::start(const Call& call, std::span<const Request> requests) {
  const Place place = placeInThisContext();
  Results results;
  if (!place.kernel || launch(place, call, requests, true, results) != CUDA_SUCCESS) return std::nullopt;
  return results;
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
