#include "interpose/device/device_calls.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>

namespace cudnncheck {

[[gnu::hot]] const DeviceCalls& DeviceCalls::get() {
  static constinit std::atomic<const DeviceCalls*> known{nullptr};  // no guard, which a fork could leave taken
  if (const DeviceCalls* calls = known.load(std::memory_order_acquire)) return *calls;
  known = new DeviceCalls{dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)};
  dlerror();
  return *known;
}

/// Our own pages outlive the context, and shared ones stay pinned in the parent of a fork.
void* DeviceCalls::pinNewPages(size_t bytes, CUdeviceptr& onDevice) const {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const bool isPinned = pages != MAP_FAILED &&
                        pin(pages, bytes, unsigned{CU_MEMHOSTREGISTER_DEVICEMAP}) == CUDA_SUCCESS &&
                        deviceAddressOf(&onDevice, pages, 0U) == CUDA_SUCCESS;
  return isPinned ? pages : nullptr;
}

}  // namespace cudnncheck
