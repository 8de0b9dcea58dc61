#include "interpose/deep/cupti.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "interpose/modules.h"

namespace cudnncheck {
namespace {

constexpr int driverDomain = 1, takenByAnother = 39;

/// The start of CUpti_CallbackData.
struct CallbackData {
  int hasReturned;
  const char* functionName;
  const uint64_t* functionParams;
  const int* functionReturnValue;
  const char* symbolName;
};

struct Subscription {
  DriverCallReceiver receive = nullptr;
  void* subscriber = nullptr;
  int (*enableOne)(uint32_t enable, void* subscriber, int domain, uint32_t id) = nullptr;
};

void passOn(Subscription* subscription, int domain, uint32_t id, const CallbackData* data) {
  if (domain != driverDomain) return;
  const int* result = data->hasReturned != 0 ? data->functionReturnValue : nullptr;
  if (!subscription->receive({id, data->functionName, data->functionParams, data->symbolName, result}) && result)
    subscription->enableOne(0, subscription->subscriber, domain, id);
}

/// The program's own copy if it has one, since two would not know of each other.
void* openCupti() {
  std::vector<std::string> folders{"", "/usr/local/cuda/lib64/", "/usr/local/cuda/extras/CUPTI/lib64/"};
  for (const Module& module : loadedModules()) {
    const std::string folder = std::filesystem::path(module.path).parent_path();
    if (module.soname().starts_with("libcupti.so")) return dlopen(module.path.c_str(), RTLD_LAZY);
    if (module.soname().starts_with("libcudart.so") || module.soname().starts_with("libcudnn.so"))
      folders.insert(folders.begin(), {folder + "/", folder + "/../../cu13/lib/", folder + "/../../cuda_cupti/lib/"});
  }
  for (const std::string& folder : folders)
    for (const char* name : {"libcupti.so.13", "libcupti.so.12"})
      if (void* library = dlopen((folder + name).c_str(), RTLD_LAZY)) return library;
  return nullptr;
}

}  // namespace

std::string subscribeToDriverCalls(DriverCallReceiver receive) {
  void* library = openCupti();
  const auto find = [&](const char* name) { return library ? realDlsym()(library, name) : nullptr; };
  const auto subscribe = reinterpret_cast<int (*)(void**, decltype(&passOn), void*)>(find("cuptiSubscribe"));
  const auto enable = reinterpret_cast<int (*)(uint32_t, void*, int)>(find("cuptiEnableDomain"));
  static constinit Subscription subscription;
  subscription = {receive, nullptr, reinterpret_cast<decltype(subscription.enableOne)>(find("cuptiEnableCallback"))};
  dlerror();
  if (!subscribe || !enable || !subscription.enableOne)
    return "libcupti.so was not found; add its folder to LD_LIBRARY_PATH";
  int status = subscribe(&subscription.subscriber, passOn, &subscription);
  if (status == 0) status = enable(1, subscription.subscriber, driverDomain);
  if (status == takenByAnother) return "a profiler or a sanitizer is already using CUPTI";
  return status == 0 ? "" : fmt::format("CUPTI failed with status {}", status);
}

}  // namespace cudnncheck
