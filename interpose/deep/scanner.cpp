#include "interpose/deep/scanner.h"

#include <dlfcn.h>

#include "checker/model/extent.h"
#include "interpose/locate.h"
#include "interpose/modules.h"

namespace cudnncheck {
namespace {

// For each 16-bit unit i of `count`: sums[0] += (unit + 1) * a hash of i. If i is the last unit of an element, which
// `last` masks, and has all the bits of `exponent`: sums[1] += 1.
constexpr const char* scanKernel = R"(
.version 6.0
.target sm_52
.address_size 64
.visible .entry scan(.param .u64 data, .param .u64 count, .param .u64 last, .param .u64 exponent, .param .u64 sums) {
  .reg .u64 base, n, mask, bits, out, i, step, at, unit, hash, part, sum, bad;
  .reg .u32 block, threads, thread, blocks;
  .reg .pred done, isLast, isBad, isZero;
  ld.param.u64 base, [data];
  ld.param.u64 n, [count];
  ld.param.u64 mask, [last];
  ld.param.u64 bits, [exponent];
  ld.param.u64 out, [sums];
  mov.u32 block, %ctaid.x;
  mov.u32 threads, %ntid.x;
  mov.u32 thread, %tid.x;
  mov.u32 blocks, %nctaid.x;
  cvt.u64.u32 i, thread;
  mad.wide.u32 i, block, threads, i;
  mul.wide.u32 step, blocks, threads;
  mov.u64 sum, 0;
  mov.u64 bad, 0;
NEXT:
  setp.ge.u64 done, i, n;
  @done bra END;
  mad.lo.u64 at, i, 2, base;
  ld.u16 unit, [at];
  mad.lo.u64 hash, i, 0x9E3779B97F4A7C15, 0x2545F4914F6CDD1D;
  shr.u64 part, hash, 29;
  xor.b64 hash, hash, part;
  add.u64 part, unit, 1;
  mad.lo.u64 sum, part, hash, sum;
  and.b64 part, i, mask;
  setp.eq.u64 isLast, part, mask;
  and.b64 part, unit, bits;
  setp.eq.and.u64 isBad, part, bits, isLast;
  @isBad add.u64 bad, bad, 1;
  add.u64 i, i, step;
  bra NEXT;
END:
  setp.eq.u64 isZero, sum, 0;
  @!isZero red.add.u64 [out], sum;
  setp.eq.u64 isZero, bad, 0;
  @!isZero red.add.u64 [out+8], bad;
  ret;
})";

/// In the upper 16 bits of an element. For a type that has none, bits that no unit has.
uint64_t exponentOf(DataType type) {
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
  if (isNew && context && call<decltype(cuModuleLoadData)>("cuModuleLoadData", &module, scanKernel) == CUDA_SUCCESS &&
      call<decltype(cuMemAlloc)>("cuMemAlloc_v2", &place.sums, mostRequests * 2 * sizeof(uint64_t)) == CUDA_SUCCESS)
    call<decltype(cuModuleGetFunction)>("cuModuleGetFunction", &place.kernel, module, "scan");
  return place;
}

int Scanner::run(uint64_t streamHandle, std::span<const Request> requests) {
  constexpr unsigned threads = 256, mostBlocks = 512;
  auto* stream = reinterpret_cast<CUstream>(streamHandle);
  const std::lock_guard lock(mutex_);
  const Place place = requests.empty() ? Place{} : placeInThisContext();
  requests = requests.first(place.kernel ? std::min(requests.size(), mostRequests) : 0);
  std::array<uint64_t, 2 * mostRequests> sums{};
  const size_t bytes = requests.size() * 2 * sizeof(uint64_t);
  CUresult status = bytes == 0
                        ? CUDA_SUCCESS
                        : call<decltype(cuMemsetD8Async)>("cuMemsetD8Async", place.sums, uint8_t{0}, bytes, stream);
  for (size_t index = 0; index < requests.size() && status == CUDA_SUCCESS; ++index) {
    const BufferUse& use = *requests[index].use;
    const DataType type = requests[index].countsNonFinite && use.layout ? use.layout->type : DataType::Untyped;
    uint64_t data = use.address(), count = static_cast<uint64_t>(use.bytes()) / 2, exponent = exponentOf(type),
             last = static_cast<uint64_t>(std::max<int64_t>(elementBytes(type) / 2, 1)) - 1,
             out = place.sums + index * 2 * sizeof(uint64_t);
    std::array<void*, 5> parameters{&data, &count, &last, &exponent, &out};
    const auto blocks = static_cast<unsigned>(std::min<uint64_t>(count / (8 * threads) + 1, mostBlocks));
    status = call<decltype(cuLaunchKernel)>("cuLaunchKernel", place.kernel, blocks, 1U, 1U, threads, 1U, 1U, 0U, stream,
                                            parameters.data(), nullptr);
  }
  if (bytes != 0 && status == CUDA_SUCCESS)
    status = call<decltype(cuMemcpyDtoHAsync)>("cuMemcpyDtoHAsync_v2", sums.data(), place.sums, bytes, stream);
  if (status == CUDA_SUCCESS) status = call<decltype(cuStreamSynchronize)>("cuStreamSynchronize", stream);
  for (size_t index = 0; index < requests.size() && status == CUDA_SUCCESS; ++index)
    *requests[index].result = {true, sums[2 * index], sums[2 * index + 1]};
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
  call<decltype(cuCtxGetLimit)>("cuCtxGetLimit", &limit, CU_LIMIT_STACK_SIZE);
}

}  // namespace cudnncheck
