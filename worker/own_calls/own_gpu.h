// A worker's one context, handle and stream.
#pragma once

#include <cuda.h>

#include <string>

#include "calling/callee.h"

namespace cudnncheck {

void* driverFunction(const char* name);

template <class Signature, class... Arguments>
bool driverCall(const char* name, Arguments... arguments) {
  auto* function = reinterpret_cast<Signature*>(driverFunction(name));
  return function && function(arguments...) == CUDA_SUCCESS;
}

// Whether a function of the driver succeeds. cuda.h's macros turn a name into that of the version which it declares.
#define QUOTED(name) #name
#define DRIVER(name, ...) driverCall<decltype(name)>(QUOTED(name), __VA_ARGS__)

class OwnGpu {
 public:
  /// `uuid` is a `gpuArgument`, or empty for the first GPU. Throws std::runtime_error with the reason.
  OwnGpu(std::string_view uuid, Callee& library);
  OwnGpu(const OwnGpu&) = delete;
  OwnGpu& operator=(const OwnGpu&) = delete;
  /// Gives the GPU's memory back at once, which the end of the process does only some time later.
  ~OwnGpu();

  [[nodiscard]] Callee& library() const { return library_; }
  [[nodiscard]] Word handle() const { return handle_; }
  [[nodiscard]] CUstream stream() const { return stream_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  /// 90 for 9.0.
  [[nodiscard]] int64_t capability() const;

 private:
  Callee& library_;
  CUdevice device_;
  Word handle_ = 0;
  CUstream stream_ = nullptr;
  std::string name_;
};

}  // namespace cudnncheck
