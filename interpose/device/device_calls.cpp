#include "interpose/device/device_calls.h"

#include <dlfcn.h>

#include <atomic>

namespace cudnncheck {

const DeviceCalls& DeviceCalls::get() {
  static constinit std::atomic<const DeviceCalls*> known{nullptr};  // no guard, which a fork could leave taken
  if (const DeviceCalls* calls = known.load(std::memory_order_acquire)) return *calls;
  known = new DeviceCalls{dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)};
  dlerror();
  return *known;
}

}  // namespace cudnncheck
