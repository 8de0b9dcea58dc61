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

/// Sizes and strides as PyTorch keeps them inside a tensor.
struct InlineShape {
  static constexpr size_t capacity = 5;

  uint64_t rank;
  std::array<int64_t, capacity> sizes, strides;  // with a greater rank, the first size is the address of them all
};

/// A run of the fields of c10::TensorImpl.
struct TensorFields {
  InlineShape shape;
  int64_t offset, elements;
  uint16_t scalarType;
};

/// A tensor that lies in memory, and is of a type that cuDNN has.
struct TensorView {
  uint64_t address = 0;  // of its first element; 0 for any other tensor
  DataType type = DataType::Untyped;
  const TensorFields* fields = nullptr;
  uint64_t storage = 0;  // a hash of the size and the device of its storage
};

/// The rank must be at most that of a Tensor.
Tensor layoutOf(const InlineShape& shape, DataType type);

class Libtorch {
 public:
  /// For a process that has loaded PyTorch. Null if that is of a version whose tensors cannot be read.
  static const Libtorch* get();
  /// It may turn out to be of such a version only at its first tensor.
  static bool isKnownToBeUnreadable();

  /// Whether the word at that address, which may hold anything, is a tensor.
  static bool isTensorAt(uint64_t address);

  /// Starts to load what `view` needs of them all, which in a backward pass has long left the caches.
  static void prefetch(std::span<const TensorHandle> tensors);

  struct Storage {
    uint64_t start;
    int64_t bytes;
  };

  [[nodiscard]] TensorView view(TensorHandle tensor) const;
  /// 0 if it has no memory.
  [[nodiscard]] static uint64_t startOfStorage(TensorHandle tensor);
  /// Nothing if it has none.
  [[nodiscard]] std::optional<Storage> storageOf(TensorHandle tensor) const;
  [[nodiscard]] bool isOnGpu(TensorHandle tensor) const;

  /// That which autograd will give to this thread's next node. Null if this version does not tell.
  uint64_t (*nextSequenceNumber)() = nullptr;

 private:
  template <class Answer>
  using Getter = int32_t (*)(TensorHandle, Answer*);

  Libtorch() = default;
  bool load();
  [[nodiscard]] uint64_t findFields(TensorHandle tensor) const;

  Getter<int64_t> rank_ = nullptr, offset_ = nullptr, storageBytes_ = nullptr;
  Getter<const int64_t*> sizes_ = nullptr, strides_ = nullptr;
  Getter<int32_t> type_ = nullptr, deviceType_ = nullptr;
};

inline constexpr int8_t pyTorchsCudaDevice = 1;

}  // namespace cudnncheck
