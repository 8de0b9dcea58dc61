#pragma once

#include <dlfcn.h>

#include <span>
#include <string>
#include <vector>

#include "calling/callee.h"

namespace cudnncheck {

/// A copy of cuDNN that a worker has loaded by its path.
class LoadedCudnn final : public Callee {
 public:
  /// Its parts, and the libraries that it would otherwise look for.
  explicit LoadedCudnn(std::span<char*> paths) {
    for (const char* path : paths)
      if (void* library = dlopen(path, RTLD_LAZY)) libraries_.push_back(library);
  }

  void* real(const Function& function) override {
    for (void* library : libraries_)
      if (void* found = dlsym(library, std::string(function.name).c_str())) return found;
    return nullptr;
  }

 private:
  std::vector<void*> libraries_;
};

}  // namespace cudnncheck
