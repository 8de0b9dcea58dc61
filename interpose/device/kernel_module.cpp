#include "interpose/device/kernel_module.h"

#include <dlfcn.h>

#include <array>

#include "interpose/device/device_calls.h"
#include "interpose/system/toolkit_library.h"

namespace cudnncheck {
namespace {

/// The build may lack nvrtc.h. Every function returns 0 on success.
template <class... Arguments>
bool succeeds(void* nvrtc, const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<int (*)(Arguments...)>(dlsym(nvrtc, name));
  return function && function(arguments...) == 0;
}

/// Empty if it fails.
std::string compile(void* nvrtc, const KernelFile& source, std::span<const KernelFile> headers, int architecture) {
  std::vector<const char*> names, texts;
  for (const KernelFile& header : headers) names.push_back(header.name), texts.push_back(header.text);
  void* program = nullptr;
  if (!succeeds(nvrtc, "nvrtcCreateProgram", &program, source.text, source.name, static_cast<int>(names.size()),
                texts.data(), names.data()))
    return {};
  const std::string target = "--gpu-architecture=compute_" + std::to_string(architecture);
  const std::array options{target.c_str(), "--std=c++17"};
  size_t bytes = 0;
  std::string code;
  if (succeeds(nvrtc, "nvrtcCompileProgram", program, static_cast<int>(options.size()), options.data()) &&
      succeeds(nvrtc, "nvrtcGetPTXSize", program, &bytes)) {
    code.resize(bytes);
    if (!succeeds(nvrtc, "nvrtcGetPTX", program, code.data())) code.clear();
  }
  succeeds(nvrtc, "nvrtcDestroyProgram", &program);
  return code;
}

CUmodule loadCode(const char* code) {
  CUmodule module = nullptr;
  return *code != 0 && DeviceCalls::get().loadModule(&module, code) == CUDA_SUCCESS ? module : nullptr;
}

}  // namespace

CUmodule loadKernels(std::span<const KernelFile> files) {
  if (CUmodule module = loadCode(files[0].text)) return module;
  const DeviceCalls& calls = DeviceCalls::get();
  CUdevice device = 0;
  int major = 0, minor = 0;
  calls.currentDevice(&device);
  calls.deviceAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  calls.deviceAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  void* nvrtc = openToolkitLibrary("libnvrtc", "cuda_nvrtc");
  constexpr int knownToEveryNvrtc = 80;  // a newer GPU runs that too
  const int architecture = std::min(10 * major + minor, knownToEveryNvrtc);
  CUmodule module = nvrtc ? loadCode(compile(nvrtc, files[1], files.subspan(2), architecture).c_str()) : nullptr;
  dlerror();
  return module;
}

}  // namespace cudnncheck
