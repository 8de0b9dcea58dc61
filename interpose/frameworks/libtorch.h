// Reads PyTorch's tensors, with no link to PyTorch. Nothing here changes a tensor or runs Python.
#pragma once

#include <optional>

#include "checker/model/tensor.h"
#include "interpose/system/modules.h"

namespace cudnncheck {

/// The address of an at::Tensor.
using TensorHandle = uint64_t;

/// The loaded library of that name, which then stays loaded.
std::optional<Module> findPyTorchLibrary(std::string_view soname);

class Libtorch {
 public:
  /// For a process that has loaded PyTorch. Null if that is of a version whose tensors cannot be read.
  static const Libtorch* get();

  /// Whether the word at that address, which may hold anything, is a tensor.
  static bool isTensorAt(uint64_t address);

  /// Starts to load what `read` needs of them all, which in a backward pass has long left the caches.
  static void prefetch(std::span<const TensorHandle> tensors);

  struct Storage {
    uint64_t start;
    int64_t bytes;
  };

  /// Returns the address of its first element. 0 if it has no memory, or is not a plain tensor of a type that cuDNN
  /// has.
  uint64_t read(TensorHandle tensor, Tensor& layout) const;
  /// 0 if it has no memory.
  [[nodiscard]] static uint64_t startOfStorage(TensorHandle tensor);
  /// The sequence number that autograd will give to this thread's next node.
  [[nodiscard]] uint64_t nextSequenceNumber() const { return sequenceNumber_(); }
  /// Nothing if it has none.
  [[nodiscard]] std::optional<Storage> storageOf(TensorHandle tensor) const;
  [[nodiscard]] bool isOnGpu(TensorHandle tensor) const;

 private:
  template <class Answer>
  using Getter = int32_t (*)(TensorHandle, Answer*);

  Libtorch() = default;
  bool load();

  Getter<int64_t> rank_ = nullptr, offset_ = nullptr, storageBytes_ = nullptr;
  Getter<const int64_t*> sizes_ = nullptr, strides_ = nullptr;
  Getter<int32_t> type_ = nullptr, deviceType_ = nullptr;
  uint64_t (*sequenceNumber_)() = nullptr;
};

inline constexpr int8_t pyTorchsCudaDevice = 1;

}  // namespace cudnncheck
