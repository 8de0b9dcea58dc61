// The convolution, batch norm, RNN, attention or matrix product of PyTorch's that this thread is in, and its tensors.
#pragma once

#include <array>
#include <functional>

#include "checker/finding.h"
#include "checker/model/framework_tensor.h"
#include "interpose/frameworks/hook_frame.h"
#include "interpose/frameworks/libtorch.h"

namespace cudnncheck {

/// A convolution's backward pass makes a call for each of its two gradients, and leaves the first call's tensors alone.
enum class OperationPass : uint8_t { Forward, Backward, BackwardInTwoCalls };

/// Where a function of at::native has its tensors.
struct OperationSignature {
  struct Parameter {
    uint8_t word;  // its place among the words that the function is passed
    std::string_view name;
    bool isOptional = false;
  };
  static constexpr size_t mostTensors = 8;

  OperationPass pass;
  /// The first two are the same tensors in both passes, which links them. The rest of the array has no names.
  std::array<Parameter, mostTensors> tensors;
};

/// That of the latest operation. Most tensors are made and freed outside any, which this tells without a cache miss.
inline constinit thread_local HookFrame operationsHook;

/// `frame` is that of the hook, with which the operation ends at the latest.
void enterOperation(const OperationSignature& signature, const uint64_t* words, const void* frame);
/// The same for a product, which is followed only to link its two passes.
void enterProduct(const std::array<TensorHandle, 2>& factors, const void* frame);
inline void leaveOperation() { operationsHook = {}; }

struct OperationRun {
  uint64_t identity = 0;  // another for each run on each thread
  OperationPass pass = OperationPass::Forward;
};
/// Its identity is 0 outside an operation, and in a product.
OperationRun runOfOperation();

/// For any new tensor. One that was asked for with no particular layout is often given its real one by a view.
void addTensorOfOperation(TensorHandle tensor, bool hasItsLayout);
/// For any block that is freed.
void forgetTensorOfOperation(uint64_t address);

/// Visits those that start there of its arguments, and then of the outputs and copies that it has made. Returns false
/// if it has no tensors at all: outside an operation, and in a product.
bool forEachTensorOfOperationAt(uint64_t address, const std::function<void(const FrameworkTensor&)>& visit);
/// Of those of them that start there; 0 if none does.
uint64_t hashOfOperationsTensorsAt(uint64_t address);
/// In a backward operation, the Python frames of its forward one. Null if they are not known. Never destroyed.
const Stack* framesOfForwardPass();
/// As `hashOfPythonPosition`, but in a backward operation it stands for the position of the forward one.
uint64_t pythonPositionOfCall();

void forgetOperationsInChild();

}  // namespace cudnncheck
