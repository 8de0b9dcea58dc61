#pragma once

#include "interpose/system/host_memory.h"

namespace cudnncheck {

/// The stack frame of one of our hooks. A framework's exception passes a hook without a word, so only the stack can
/// tell whether the hook is still running.
class HookFrame {
 public:
  constexpr HookFrame() = default;
  explicit HookFrame(const void* frame) : frame_(reinterpret_cast<uint64_t>(frame)), returnAddress_(returnAddress()) {}

  [[nodiscard]] bool mayBeLive() const { return frame_ != 0; }
  [[nodiscard]] bool isLive() const { return mayBeLive() && isOnStack(frame_) && returnAddress() == returnAddress_; }

 private:
  [[nodiscard]] uint64_t returnAddress() const { return wordAt(frame_ + sizeof(uint64_t)); }

  uint64_t frame_ = 0, returnAddress_ = 0;
};

}  // namespace cudnncheck
