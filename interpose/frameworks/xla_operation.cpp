#include "interpose/frameworks/xla_operation.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <set>

#include "interpose/frameworks/guarded.h"
#include "interpose/system/modules.h"

namespace cudnncheck {
namespace {

// The parts of NVTX's binary interface that are used.
struct NvtxCallbacks {
  size_t bytes;
  int (*tableOf)(int module, void**** slots, unsigned* count);
};
struct NvtxEvent {
  std::array<uint64_t, 4> earlierFields;
  enum class Message : int32_t { Ascii = 1, Registered = 3 } messageType;
  const void* message;
};
constexpr uint32_t nvtxCallbacks = 1;
constexpr int nvtxDomainModule = 5, nvtxDepthUnknown = -2;
enum NvtxSlot : uint8_t { RangePush = 4, RangePop = 5, RegisterString = 10, CreateDomain = 12 };

constinit void* ownHandle = nullptr;  // as dlopen gives it; null unless we listen
constinit char xlaDomain = 0;

constinit SpinLock namesLock;
constinit std::set<std::string, std::less<>>* operationNames = nullptr;

struct OpenRanges {
  size_t depth = 0;
  std::array<const std::string*, 16> operations{};  // the innermost one at each depth
};
constinit thread_local OpenRanges openRanges;

/// Null once there are too many.
const std::string* internName(std::string_view name) {
  constexpr size_t mostNames = 65536;
  const std::lock_guard lock(namesLock);
  if (!operationNames) operationNames = new std::set<std::string, std::less<>>;
  const bool fits = operationNames->size() < mostNames || operationNames->contains(name);
  return fits ? &*operationNames->emplace(name).first : nullptr;
}

/// From a title such as "Thunk:#name=jit(f)/conv,hlo_op=cudnn-conv.3#". Null for a range that is no operation of JAX's.
const std::string* operationIn(const char* title) noexcept {
  constexpr std::string_view start = "Thunk:#name=";
  constexpr size_t longestName = 512;
  std::string_view name = title ? title : "";
  if (!name.starts_with(start)) return nullptr;
  name = name.substr(start.size(), std::min(name.rfind(",hlo_op=") - start.size(), longestName));
  const std::string* kept = nullptr;
  guarded([&] { kept = internName(name); });
  return kept;
}

const void* createDomain(const char* name) { return name && std::string_view(name) == "TSL" ? &xlaDomain : nullptr; }

const void* registerString(const void* domain, const char* text) {
  return domain == &xlaDomain ? operationIn(text) : nullptr;
}

int pushRange(const void* domain, const NvtxEvent* event) {
  if (domain != &xlaDomain) return nvtxDepthUnknown;
  const std::string* name = nullptr;
  if (event->messageType == NvtxEvent::Message::Registered) name = static_cast<const std::string*>(event->message);
  if (event->messageType == NvtxEvent::Message::Ascii) name = operationIn(static_cast<const char*>(event->message));
  if (openRanges.depth < openRanges.operations.size())
    openRanges.operations[openRanges.depth] = name ? name : xlaOperation();
  ++openRanges.depth;
  return nvtxDepthUnknown;
}

int popRange(const void* domain) {
  if (domain == &xlaDomain && openRanges.depth != 0) --openRanges.depth;
  return nvtxDepthUnknown;
}

/// Each library that uses NVTX calls this once. 0 tells it that nobody listens.
int initializeNvtx(const void* (*exportTable)(uint32_t)) {
  const auto* callbacks = static_cast<const NvtxCallbacks*>(exportTable(nvtxCallbacks));
  void*** slots = nullptr;
  unsigned count = 0;
  if (!callbacks || callbacks->tableOf(nvtxDomainModule, &slots, &count) == 0 || count <= CreateDomain) return 0;
  *slots[CreateDomain] = reinterpret_cast<void*>(createDomain);
  *slots[RegisterString] = reinterpret_cast<void*>(registerString);
  *slots[RangePush] = reinterpret_cast<void*>(pushRange);
  *slots[RangePop] = reinterpret_cast<void*>(popRange);
  return 1;
}

}  // namespace

void listenToXla() {
  constexpr const char* variable = "NVTX_INJECTION64_PATH";
  const std::string own = moduleAt(&xlaDomain)->absolutePath();
  setenv(variable, own.c_str(), 0);
  if (const char* listener = std::getenv(variable); listener && listener == own)
    ownHandle = dlopen(listener, RTLD_LAZY | RTLD_NOLOAD);
}

bool isListeningToXla() { return ownHandle != nullptr; }

void* nvtxEntryIn(const void* handle, std::string_view name) {
  return ownHandle && handle == ownHandle && name == nvtxEntryName ? reinterpret_cast<void*>(initializeNvtx) : nullptr;
}

[[gnu::hot]] const std::string* xlaOperation() {
  if (!ownHandle || openRanges.depth == 0) return nullptr;
  return openRanges.operations[std::min(openRanges.depth, openRanges.operations.size()) - 1];
}

}  // namespace cudnncheck
