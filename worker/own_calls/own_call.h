// A recorded call, or a plan of a recorded graph, with descriptors and memory of our own.
#pragma once

#include "checker/model/owned_call.h"

namespace cudnncheck {

struct OwnBuffer {
  enum class Use : uint8_t { Input, Variance, Output, Scratch };

  uint64_t address = 0;
  int64_t bytes = 0;
  DataType type = DataType::Untyped;
  Use use = Use::Input;
  std::vector<int32_t> contents;  // if they must agree with a descriptor
};

class OwnCall {
 public:
  OwnCall() = default;
  OwnCall(const OwnCall&) = delete;
  OwnCall& operator=(const OwnCall&) = delete;
  virtual ~OwnCall() = default;

  /// Of all its buffers together.
  [[nodiscard]] virtual int64_t bytes() const = 0;
  /// Puts them there. This and `launch` return false if cuDNN refuses.
  virtual bool place(uint64_t base) = 0;
  virtual bool launch() = 0;
  /// Once they have been placed.
  [[nodiscard]] virtual std::vector<OwnBuffer> buffers() const = 0;
  /// That cuDNN asks for.
  [[nodiscard]] virtual int64_t workspaceBytes() const = 0;
};

inline constexpr int64_t bufferAlignment = 256, bytesIfUnknown = int64_t{1} << 20;

/// The last call of a trace. Throws std::runtime_error if there is none.
OwnedCall lastCallIn(const std::string& trace);

}  // namespace cudnncheck
