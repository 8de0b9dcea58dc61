#include "worker/rerun/real_run.h"

#include "checker/model/hash.h"
#include "worker/rerun/seeded_data.h"

namespace cudnncheck {
namespace {

void* allocate(int64_t bytes) {
  CUdeviceptr address = 0;
  if (!DRIVER(cuMemAlloc, &address, static_cast<size_t>(bytes))) throw LackOfMemory();
  return fromWord<void*>(address);
}

CUevent newEvent() {
  CUevent event = nullptr;
  return DRIVER(cuEventCreate, &event, 0U), event;
}

}  // namespace

RealRun::RealRun(OwnCall& call, const OwnGpu& gpu)
    : call_(call),
      gpu_(gpu),
      memory_(allocate(call.bytes()), [](void* memory) { DRIVER(cuMemFree, toWord(memory)); }),
      isPlaced_(call.place(toWord(memory_.get()))) {}

void RealRun::wait() const {
  if (!DRIVER(cuStreamSynchronize, gpu_.stream())) throw KernelFault();
}

bool RealRun::run() {
  if (!isPlaced_) return false;
  // The workspace comes last, since its size and place differ between versions.
  std::vector<OwnBuffer> buffers = call_.buffers();
  std::stable_partition(buffers.begin(), buffers.end(),
                        [](const OwnBuffer& buffer) { return buffer.use != OwnBuffer::Use::Scratch; });
  for (size_t place = 0; const OwnBuffer& buffer : buffers)
    if (!fillWithSeededData(buffer, place++, gpu_)) throw KernelFault();
  const bool isAccepted = call_.launch();
  wait();
  return isAccepted;
}

template <class Launch>
double RealRun::secondsOf(const Launch& launch) const {
  static const std::array events{newEvent(), newEvent()};
  DRIVER(cuEventRecord, events[0], gpu_.stream());
  launch();
  DRIVER(cuEventRecord, events[1], gpu_.stream());
  wait();
  float milliseconds = 0;
  // CUDA 13's own name for it needs a newer driver.
  driverCall<decltype(cuEventElapsedTime)>("cuEventElapsedTime", &milliseconds, events[0], events[1]);
  return milliseconds / 1e3;
}

/// A CUDA graph of several calls keeps the host's time out. Not every call can be captured.
Timing RealRun::time() {
  constexpr double roundSeconds = 1e-3, longRound = 0.05, mostCalls = 20;
  const double once = std::max(secondsOf([&] { call_.launch(); }), 1e-6);
  const int calls = static_cast<int>(std::clamp(roundSeconds / once, 1.0, mostCalls));
  const auto launchAll = [&] {
    for (int call = 0; call < calls; ++call)
      if (!call_.launch()) return false;
    return true;
  };
  CUgraph graph = nullptr;
  CUgraphExec captured = nullptr;
  const bool isAccepted = DRIVER(cuStreamBeginCapture, gpu_.stream(), CU_STREAM_CAPTURE_MODE_RELAXED) && launchAll();
  if (DRIVER(cuStreamEndCapture, gpu_.stream(), &graph) && isAccepted)
    DRIVER(cuGraphInstantiateWithFlags, &captured, graph, 0ULL);

  std::vector<double> rounds(once > longRound ? 3 : 7);
  for (double& seconds : rounds)
    seconds =
        secondsOf([&] { return captured ? DRIVER(cuGraphLaunch, captured, gpu_.stream()) : launchAll(); }) / calls;
  if (captured) DRIVER(cuGraphExecDestroy, captured);
  if (graph) DRIVER(cuGraphDestroy, graph);
  std::ranges::sort(rounds);
  const double median = rounds[rounds.size() / 2];
  return {median, median - rounds.front()};
}

uint64_t RealRun::checksum() const {
  constexpr int64_t chunkBytes = int64_t{16} << 20;
  static std::string chunk(chunkBytes, 0);
  uint64_t sum = 0;
  for (const OwnBuffer& buffer : call_.buffers())
    for (int64_t at = 0; buffer.use == OwnBuffer::Use::Output && at < buffer.bytes; at += chunkBytes) {
      const auto bytes = static_cast<size_t>(std::min(chunkBytes, buffer.bytes - at));
      DRIVER(cuMemcpyDtoHAsync, chunk.data(), buffer.address + static_cast<Word>(at), bytes, gpu_.stream());
      wait();
      sum = mixed(sum, std::hash<std::string_view>{}({chunk.data(), bytes}));
    }
  return sum;
}

}  // namespace cudnncheck
