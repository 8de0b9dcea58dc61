#include "interpose/facts/driver.h"

#include <dlfcn.h>

#include <array>
#include <atomic>

#include "interpose/system/host_memory.h"
#include "interpose/system/modules.h"

namespace cudnncheck {

struct Driver::Attributes {
  unsigned memoryType = 0;
  unsigned managed = 0;
  int device = -1;
  uint64_t start = 0, size = 0, bufferId = 0;
  uint64_t mappingStart = 0, mappingSize = 0;
  CUcontext context = nullptr;
  CUmemoryPool pool = nullptr;

  /// With cuMemMap, the range is a reservation of which only parts may be mapped.
  [[nodiscard]] bool isMappedByHand() const { return memoryType != 0 && !context && !pool && mappingSize != 0; }
};

std::string_view faultName(int status) {
  for (const auto& [code, name] : {std::pair{CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal address"},
                                   {CUDA_ERROR_ASSERT, "a failed assertion"},
                                   {CUDA_ERROR_HARDWARE_STACK_ERROR, "a stack error"},
                                   {CUDA_ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction"},
                                   {CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned address"},
                                   {CUDA_ERROR_INVALID_ADDRESS_SPACE, "an illegal address"},
                                   {CUDA_ERROR_INVALID_PC, "an invalid program counter"},
                                   {CUDA_ERROR_LAUNCH_FAILED, "an exception"}})
    if (status == code) return name;
  return {};
}

[[gnu::hot]] const Driver* Driver::get() {
  static constinit std::atomic<const Driver*> loaded{nullptr};
  if (const Driver* driver = loaded.load(std::memory_order_acquire)) return driver;
  Driver driver;
  const bool ready = driver.load();
  dlerror();
  if (ready) loaded = new Driver(driver);
  return loaded;
}

[[gnu::cold, gnu::noinline]] bool Driver::load() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return false;
  const auto find = [&]<class F>(F& function, const char* name) {
    function = reinterpret_cast<F>(realDlsym()(library, name));
    return function != nullptr;
  };
  decltype(&cuDeviceGetCount) deviceCount = nullptr;
  decltype(&cuDeviceGetAttribute) deviceAttribute = nullptr;
  int devices = 0;
  if (!find(pointerAttributes_, "cuPointerGetAttributes") || !find(pointerAttribute_, "cuPointerGetAttribute") ||
      !find(contextDevice_, "cuCtxGetDevice") || !find(pushContext_, "cuCtxPushCurrent_v2") ||
      !find(popContext_, "cuCtxPopCurrent_v2") || !find(streamContext_, "cuStreamGetCtx") ||
      !find(isCapturing_, "cuStreamIsCapturing") || !find(memoryInfo_, "cuMemGetInfo_v2") ||
      !find(deviceCount, "cuDeviceGetCount") || !find(deviceAttribute, "cuDeviceGetAttribute") ||
      deviceCount(&devices) != CUDA_SUCCESS)
    return false;
  find(deviceUuid_, "cuDeviceGetUuid_v2");
  hasOneDevice_ = devices == 1;
  for (int device = 0; device < devices; ++device) {
    int pageable = 0;
    deviceAttribute(&pageable, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    pageableAccess_.push_back(pageable != 0);
    int major = 0, minor = 0;
    deviceAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    deviceAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    capabilities_.push_back(10 * major + minor);
  }
  return true;
}

int32_t Driver::askCurrentDevice() const {
  CUdevice device = -1;
  return contextDevice_(&device) == CUDA_SUCCESS ? device : -1;
}

int32_t Driver::deviceOf(uint64_t stream) const {
  CUcontext context = nullptr;
  if (pageableAccess_.size() < 2 || readableBytes(stream, 1) == 0) return -1;  // the default streams are small numbers
  if (streamContext_(reinterpret_cast<CUstream>(stream), &context) != CUDA_SUCCESS) return -1;
  if (pushContext_(context) != CUDA_SUCCESS) return -1;
  const int32_t device = currentDevice();
  popContext_(&context);
  return device;
}

bool Driver::readsHostMemory(int32_t device) const {
  const auto index = static_cast<size_t>(std::max(device, 0));
  return index < pageableAccess_.size() && pageableAccess_[index];
}

[[gnu::hot]] bool Driver::mayBeCapturing(uint64_t stream) const {
  if (stream == 0) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return isCapturing_(reinterpret_cast<CUstream>(stream), &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

int Driver::contextStatus() const {
  size_t free = 0, total = 0;
  return memoryInfo_(&free, &total);
}

int64_t Driver::freeBytes() const {
  size_t free = 0, total = 0;
  return memoryInfo_(&free, &total) == CUDA_SUCCESS ? static_cast<int64_t>(free) : -1;
}

int64_t Driver::capabilityOf(int32_t device) const {
  return device >= 0 && device < std::ssize(capabilities_) ? capabilities_[static_cast<size_t>(device)] : 0;
}

std::optional<CUuuid> Driver::uuidOf(int32_t device) const {
  CUuuid uuid{};
  return deviceUuid_ && deviceUuid_(&uuid, device) == CUDA_SUCCESS ? std::optional(uuid) : std::nullopt;
}

std::optional<Driver::Attributes> Driver::attributesOf(uint64_t address) const {
  Attributes found;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_BUFFER_ID,
                   CU_POINTER_ATTRIBUTE_CONTEXT,        CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                   CU_POINTER_ATTRIBUTE_MAPPING_SIZE,   CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
  std::array<void*, names.size()> values{&found.memoryType,  &found.managed,  &found.device,  &found.start,
                                         &found.size,        &found.bufferId, &found.context, &found.mappingStart,
                                         &found.mappingSize, &found.pool};
  constexpr unsigned usual = 7;  // the rest matter only for memory that has no context
  if (pointerAttributes_(usual, names.data(), values.data(), address) != CUDA_SUCCESS) return std::nullopt;
  if (found.memoryType != 0 && !found.context)
    pointerAttributes_(names.size() - usual, &names[usual], &values[usual], address);
  return found;
}

/// Follows adjoining mappings. The room is known only if they end before `wanted`.
int64_t Driver::mappedRoom(uint64_t address, int64_t wanted, Attributes attributes) const {
  for (uint64_t reached = address;;) {
    const uint64_t end = std::min(attributes.mappingStart + attributes.mappingSize, attributes.start + attributes.size);
    if (end <= reached || static_cast<int64_t>(end - address) >= wanted) return -1;
    const auto next = attributesOf(reached = end);
    if (!next) return -1;
    if (!next->isMappedByHand()) return static_cast<int64_t>(end - address);
    attributes = *next;
  }
}

std::optional<Memory> Driver::locate(uint64_t address, int64_t wanted, int32_t currentDevice) const {
  const auto found = attributesOf(address);
  if (!found) return std::nullopt;
  Memory memory;
  if (found->memoryType == 0) return memory;
  memory.place = found->memoryType == CU_MEMORYTYPE_HOST ? Place::Pinned : Place::Device;
  if (found->managed != 0) memory.place = Place::Managed;
  memory.allocation = found->bufferId;
  if (address - found->start < found->size) {
    memory.offset = static_cast<int64_t>(address - found->start);
    memory.room = found->isMappedByHand() ? mappedRoom(address, wanted, *found)
                                          : static_cast<int64_t>(found->size) - memory.offset;
  }
  if (memory.place == Place::Pinned && readsHostMemory(currentDevice)) memory.room = -1;  // what follows is usable too
  if (memory.place != Place::Device) return memory;
  memory.device = found->device;
  CUdeviceptr fromHere = 0;
  if (currentDevice >= 0 && memory.device != currentDevice)
    memory.reachable =
        pointerAttribute_(&fromHere, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address) != CUDA_ERROR_INVALID_VALUE;
  return memory;
}

}  // namespace cudnncheck
