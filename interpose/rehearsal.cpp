#include "interpose/rehearsal.h"

#include <dlfcn.h>

#include <map>

namespace cudnncheck {
namespace {

template <class Signature, class... Arguments>
bool driverCall(const char* name, Arguments... arguments) {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  auto* function = library ? reinterpret_cast<Signature*>(realDlsym()(library, name)) : nullptr;
  dlerror();
  return function && function(arguments...) == CUDA_SUCCESS;
}

// cuda.h's macros turn a name into that of the version which it declares.
#define QUOTED(name) #name
#define DRIVER(name, ...) driverCall<decltype(name)>(QUOTED(name), __VA_ARGS__)

}  // namespace

CUcontext Rehearsal::currentContext() {
  CUcontext context = nullptr;
  return DRIVER(cuCtxGetCurrent, &context) ? context : nullptr;
}

Rehearsal* Rehearsal::enter(CUcontext context, Binding& library) {
  // Relaxed, or what cuDNN allocates for itself would break a capture that the program has under way.
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  unsigned long long id = 0;  // unlike its address, never that of a context which was reset
  if (!DRIVER(cuCtxSetCurrent, context) || !DRIVER(cuThreadExchangeStreamCaptureMode, &mode) ||
      !DRIVER(cuCtxGetId, context, &id))
    return nullptr;
  static auto* const known = new std::map<std::pair<uint64_t, void*>, Rehearsal>;
  const auto [entry, isNew] = known->try_emplace({id, library.real(*findFunction("cudnnCreate"))});
  Rehearsal& made = entry->second;
  CUdevice device = 0;
  std::array<char, 128> name{};
  if (isNew && DRIVER(cuCtxGetDevice, &device) &&
      DRIVER(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device) &&
      DRIVER(cuStreamCreate, &made.stream_, CU_STREAM_NON_BLOCKING) &&
      library.call("cudnnCreate", &made.handle_) == 0 &&
      library.call("cudnnSetStream", made.handle_, made.stream_) == 0)
    made.gpuName_ = name.data();
  return made.gpuName_.empty() ? nullptr : &made;
}

bool Rehearsal::run(int64_t bytes, const std::function<bool(Word address)>& play) const {
  if (!DRIVER(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_RELAXED)) return false;
  CUdeviceptr address = 0;
  const bool accepted = DRIVER(cuMemAllocAsync, &address, static_cast<size_t>(bytes), stream_) && play(address);
  if (address != 0) DRIVER(cuMemFreeAsync, address, stream_);
  CUgraph graph = nullptr;
  if (DRIVER(cuStreamEndCapture, stream_, &graph)) DRIVER(cuGraphDestroy, graph);
  return accepted;
}

}  // namespace cudnncheck
