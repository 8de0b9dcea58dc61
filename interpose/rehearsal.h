// A place where cuDNN calls return their real status and run nothing: a stream capture that is thrown away.
#pragma once

#include <cuda.h>

#include <functional>
#include <string>

#include "interpose/binding.h"

namespace cudnncheck {

/// Has its own handle and stream, which are never destroyed: destroying a handle synchronises the device.
class Rehearsal {
 public:
  /// On the program's thread. Null if it has none.
  static CUcontext currentContext();
  /// Prepares this thread, which must be ours and the only one that rehearses. Null if that fails.
  static Rehearsal* enter(CUcontext context, Binding& library);

  [[nodiscard]] Word handle() const { return handle_; }
  [[nodiscard]] const std::string& gpuName() const { return gpuName_; }

  /// Gives `play` an address with that many bytes behind it, for which no memory is ever set aside.
  bool run(int64_t bytes, const std::function<bool(Word address)>& play) const;

 private:
  Word handle_ = 0;
  CUstream stream_ = nullptr;
  std::string gpuName_;
};

}  // namespace cudnncheck
