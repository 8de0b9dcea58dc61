// Added to fake_driver.cpp, a device that runs the reference's kernels on the CPU, one team after another, and has the
// host's clock. With `fakeIsLate` set, it delivers nothing until `fakeCatchUp` is called.
#include <cuda.h>
#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

#include "interpose/profile/stamp_kernels.h"
#include "reference/device/steps.h"

using namespace cudnncheck::reference;

namespace {

constexpr std::string_view kernelNames[] = {
    "cudnncheck_scan",    "cudnncheck_short_scan", "cudnncheck_align", "cudnncheck_recur", "cudnncheck_stages",
    "cudnncheck_compare", "cudnncheck_start",      "cudnncheck_empty", "cudnncheck_end",   "cudnncheck_two_scans"};

std::vector<std::function<void()>> queued;

uint64_t nanoseconds() { return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()); }

void* pointerTo(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace

bool fakeIsLate = false;
int fakePairs = 0;  // launches that had two scans

extern "C" void fakeCatchUp() {
  for (const auto& work : queued) work();
  queued.clear();
}

namespace {

CUresult enqueue(std::function<void()> work) {
  if (fakeIsLate)
    queued.push_back(std::move(work));
  else
    work();
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuCtxGetCurrent(CUcontext* pctx) { return *pctx = reinterpret_cast<CUcontext>(8), CUDA_SUCCESS; }
CUresult cuCtxGetId(CUcontext /*ctx*/, unsigned long long* ctxId) { return *ctxId = 1, CUDA_SUCCESS; }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }
CUresult cuMemHostRegister(void*, size_t, unsigned) { return CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  return *module = reinterpret_cast<CUmodule>(8), CUDA_SUCCESS;
}
/// The program rerun has one small allocation at a time, which fake_driver.cpp must know.
CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  if (constexpr size_t small = 1 << 20; bytesize <= small) {
    void* known = mmap(pointerTo(uint64_t{1} << 44), small, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return *dptr = reinterpret_cast<CUdeviceptr>(known), CUDA_SUCCESS;
  }
  return *dptr = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytesize + 255) / 256 * 256)), CUDA_SUCCESS;
}
CUresult cuMemHostGetDevicePointer(CUdeviceptr* pdptr, void* p, unsigned /*Flags*/) {
  return *pdptr = reinterpret_cast<CUdeviceptr>(p), CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream /*hStream*/) {
  return enqueue([=] { std::memset(pointerTo(dstDevice), uc, N); });
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream /*hStream*/) {
  return enqueue([=] { std::memcpy(pointerTo(dst), pointerTo(src), ByteCount); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount, CUstream hStream) {
  return cuMemcpyAsync(dstDevice, reinterpret_cast<CUdeviceptr>(srcHost), ByteCount, hStream);
}

CUresult cuMemcpyDtoHAsync(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
  return cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(dstHost), srcDevice, ByteCount, hStream);
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule /*hmod*/, const char* name) {
  for (const std::string_view& known : kernelNames)
    if (known == name) return *hfunc = reinterpret_cast<CUfunction>(&known - kernelNames + 1), CUDA_SUCCESS;
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned /*gridDimZ*/,
                        unsigned /*blockDimX*/, unsigned /*blockDimY*/, unsigned /*blockDimZ*/,
                        unsigned /*sharedMemBytes*/, CUstream /*hStream*/, void** kernelParams, void** /*extra*/) {
  const std::string_view kernel = kernelNames[reinterpret_cast<size_t>(f) - 1];
  if (kernel.ends_with("empty")) return CUDA_SUCCESS;
  if (kernel.ends_with("start") || kernel.ends_with("end"))
    return enqueue([=, stamps = *static_cast<cudnncheck::Stamps**>(kernelParams[0])] {
      (kernel.ends_with("start") ? stamps->start : stamps->end) = nanoseconds();
    });
  const StageList list = kernel.ends_with("stages") ? *static_cast<StageList*>(kernelParams[1]) : StageList{};
  const Alignment loss = kernel.ends_with("align") ? *static_cast<Alignment*>(kernelParams[1]) : Alignment{};
  const Network network = kernel.ends_with("recur") ? *static_cast<Network*>(kernelParams[1]) : Network{};
  const bool isPair = kernel.ends_with("two_scans");
  const Run second = isPair ? *static_cast<Run*>(kernelParams[1]) : Run{};
  fakePairs += isPair ? 1 : 0;
  return enqueue([=, run = *static_cast<Run*>(kernelParams[0])] {
    Scanned shared{};
    for (unsigned row = 0; row < gridDimY; ++row)
      for (Team team{0, 1, 0, gridDimX}; team.number < team.count; ++team.number) {
        if (kernel.ends_with("scan")) scanStep(run, team, shared);
        if (isPair) scanStep(run, team, shared), scanStep(second, team, shared);
        if (kernel.ends_with("align")) alignStep(run, loss, team);
        if (kernel.ends_with("recur")) recurStep(run, network, team);
        if (kernel.ends_with("stages")) stageStep(run, list.stages[row], team);
        if (kernel.ends_with("compare")) compareStep(run, team, shared);
      }
  });
}
