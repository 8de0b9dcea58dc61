// Functions of PyTorch's that are passed on unchanged, and tell what it knows. A symbol's name spells its parameters,
// so a version that has changed them does not come here at all.
//
// PyTorch's exceptions pass through these frames, and our own unwinder could not take part. So a hook has no
// destructor to run and is not noexcept, and its work is done in functions that are never inlined.
#include "interpose/hooks/pytorch.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "interpose/frameworks/autograd_node.h"
#include "interpose/frameworks/guarded.h"
#include "interpose/frameworks/pytorch_blocks.h"
#include "interpose/frameworks/pytorch_data_ptr.h"
#include "interpose/frameworks/pytorch_operation.h"
#include "interpose/frameworks/pytorch_tensors.h"
#include "interpose/hooks/hidden_function.h"
#include "interpose/session.h"
#include "interpose/system/uncancellable.h"

#define MEMORY_REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define PYBIND_ARGUMENT "_ZN8pybind116detail11type_casterIN2at6TensorEvE4loadENS_6handleEb"
#define CONVOLUTION "_ZN2at6native12_convolutionERKNS_6TensorES3_RKSt8optionalIS1_EN3c108ArrayRefIlEESA_SA_bSA_lbbbb"
#define CONVOLUTION_BACKWARD                                                                                      \
  "_ZN2at6native20convolution_backwardERKNS_6TensorES3_S3_N3c1016OptionalArrayRefIlEENS4_8ArrayRefIlEES8_S8_bS8_" \
  "lSt5arrayIbLm3EE"
#define CONVOLUTION_RELU \
  "_ZN2at6native22cudnn_convolution_reluERKNS_6TensorES3_RKSt8optionalIS1_EN3c108ArrayRefIlEESA_SA_l"
#define CONVOLUTION_ADD_RELU                                                                                \
  "_ZN2at6native26cudnn_convolution_add_reluERKNS_6TensorES3_S3_RKSt8optionalIN3c106ScalarEERKS4_IS1_ENS5_" \
  "8ArrayRefIlEESE_SE_l"
#define BATCH_NORM "_ZN2at6native16cudnn_batch_normERKNS_6TensorES3_RKSt8optionalIS1_ES7_S7_bdd"
#define BATCH_NORM_BACKWARD \
  "_ZN2at6native25cudnn_batch_norm_backwardERKNS_6TensorES3_S3_RKSt8optionalIS1_ES7_S7_S7_dS3_"
#define RNN "_ZN2at6native10_cudnn_rnnERKNS_6TensorEN3c108ArrayRefIS1_EElRKSt8optionalIS1_ES3_SA_llllbdbbNS5_IlEESA_"
#define RNN_BACKWARD                                                                                          \
  "_ZN2at6native19_cudnn_rnn_backwardERKNS_6TensorEN3c108ArrayRefIS1_EElS3_S3_RKSt8optionalIS1_ES3_SA_SA_SA_" \
  "llllbdbbNS5_IlEESA_S3_St5arrayIbLm4EE"
#define ATTENTION \
  "_ZN2at6native40_scaled_dot_product_cudnn_attention_cudaERKNS_6TensorES3_S3_RKSt8optionalIS1_EbdbbS4_IdE"
#define ATTENTION_BACKWARD                                                                                       \
  "_ZN2at6native49_scaled_dot_product_cudnn_attention_backward_cudaERKNS_6TensorES3_S3_S3_S3_S3_S3_S3_S3_S3_S3_" \
  "lldbSt8optionalIdE"
#define TWO_TENSORS "10redispatchEN3c1014DispatchKeySetERKNS_6TensorES6_"
#define THREE_TENSORS_AND_SCALARS TWO_TENSORS "S6_RKNS2_6ScalarES9_"
#define PRODUCT "_ZN2at4_ops2mm" TWO_TENSORS
#define BATCHED_PRODUCT "_ZN2at4_ops3bmm" TWO_TENSORS
#define ADDED_PRODUCT "_ZN2at4_ops5addmm" THREE_TENSORS_AND_SCALARS
#define ADDED_BATCHED_PRODUCT "_ZN2at4_ops7baddbmm" THREE_TENSORS_AND_SCALARS
#define AUTOGRAD_NODE                                                                                          \
  "_ZN5torch8autograd6Engine17evaluate_functionERSt10shared_ptrINS0_9GraphTaskEEPNS0_4NodeERNS0_11InputBuffer" \
  "ERKS2_INS0_10ReadyQueueEE"
#define NEW_TENSOR                                                                                          \
  "_ZN2at6detail13empty_genericEN3c108ArrayRefIlEEPNS1_9AllocatorENS1_14DispatchKeySetENS1_10ScalarTypeESt" \
  "8optionalINS1_12MemoryFormatEE"
#define NEW_STRIDED_TENSOR \
  "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_14DispatchKeySetENS1_10ScalarTypeE"
#define GRAPH_CAPTURED "_ZN2at4cuda9CUDAGraph11capture_endEv"
#define GRAPH_REPLAY "_ZN2at4cuda9CUDAGraph6replayEv"

namespace cudnncheck {
namespace {

enum class Watching : uint8_t { NotYet, No, Allocations, AddressesToo };
constinit std::atomic<Watching> watching{Watching::NotYet};

bool showsCudaGraphs(const Module& library) { return library.find(GRAPH_CAPTURED) && library.find(GRAPH_REPLAY); }

/// No thread waits for another here, since each holds a lock of PyTorch's.
[[gnu::cold, gnu::noinline]] void startWatching() {
  const Uncancellable uncancellable;
  const bool hasDriver = Driver::get() != nullptr;  // a build for ROCm calls its GPUs CUDA too
  Watching none = Watching::NotYet;
  if (!watching.compare_exchange_strong(none, hasDriver ? Watching::Allocations : Watching::No) || !hasDriver) return;
  if (Libtorch::get() && watchDataPtr())
    watching = Watching::AddressesToo;
  else
    distrustFrees();
  if (const auto library = findPyTorchLibrary("libtorch_cuda.so"); library && !showsCudaGraphs(*library))
    distrustFreesInOperators();
  dlerror();
}

/// With no bytes, whatever it reads.
[[gnu::hot, gnu::noinline]] void launchPostponedScan(uint64_t start, uint64_t bytes) noexcept {
  const Uncancellable uncancellable;
  const bool wasInsideCall = isInsideCall();
  setInsideCall(true);  // or the option deep would take the kernel for the program's
  guarded([&] {
    verify::Verifier& verifier = *currentSession().verifier();
    bytes == 0 ? verifier.launchPostponed() : verifier.launchPostponedBefore(start, bytes);
  });
  setInsideCall(wasInsideCall);
}

[[gnu::hot, gnu::noinline, gnu::flatten]] void noteMemory(uint64_t start, int64_t bytes, uint64_t reserved,
                                                          int32_t device) noexcept {
  guarded([&] {
    if (watching.load(std::memory_order_relaxed) == Watching::NotYet) startWatching();
    if (watching.load(std::memory_order_relaxed) == Watching::No || start == 0 || bytes == 0) [[unlikely]]
      return;
    noteBlockChanged(start, bytes, device, reserved);
    if (bytes > 0) return;
    forgetTensorOfOperation(start);
    if (verify::Verifier::hasPostponedScan()) launchPostponedScan(start, static_cast<uint64_t>(-bytes));
  });
}

[[gnu::noinline]] void noteTensor(TensorHandle tensor) noexcept {
  guarded([&] { noteAddressTaken(tensor); });
}

/// A program that uses no GPU pays nothing.
bool followsOperations() { return hasPyTorchBlocks() || startedSession(); }

[[gnu::hot, gnu::noinline]] void noteOperation(const OperationSignature& signature, const Word* words,
                                               const void* frame) noexcept {
  if (followsOperations()) guarded([&] { enterOperation(signature, words, frame); });
}

[[gnu::hot, gnu::noinline]] void noteProduct(TensorHandle left, TensorHandle right, const void* frame) noexcept {
  if (followsOperations()) guarded([&] { enterProduct({left, right}, frame); });
}

[[gnu::hot, gnu::noinline, gnu::flatten]] void noteNewTensor(TensorHandle tensor, bool hasItsLayout) noexcept {
  guarded([&] { addTensorOfOperation(tensor, hasItsLayout); });
}

}  // namespace

/// Stands for any class that is returned in memory. It is never copied, so its size does not matter.
struct Returned {
  Returned(const Returned&);
};

std::vector<std::string> caveatsOnPyTorch() {
  const auto library = findPyTorchLibrary("libtorch_cuda.so");
  if (!library) return {};
  const auto has = [&](auto... symbols) { return Libtorch::get() && (library->find(symbols) && ...); };
  std::vector<std::string> unknown, caveats;
  if (!has(CONVOLUTION, CONVOLUTION_BACKWARD, CONVOLUTION_RELU, CONVOLUTION_ADD_RELU))
    unknown.emplace_back("convolutions");
  if (!has(BATCH_NORM, BATCH_NORM_BACKWARD)) unknown.emplace_back("batch norm");
  if (!has(RNN, RNN_BACKWARD)) unknown.emplace_back("RNNs");
  if (!has(ATTENTION, ATTENTION_BACKWARD)) unknown.emplace_back("attention");
  if (!has(NEW_TENSOR, NEW_STRIDED_TENSOR) && Libtorch::get()) unknown.emplace_back("outputs");
  if (watching == Watching::Allocations) unknown.emplace_back("extensions");
  if (!unknown.empty())
    caveats.push_back(
        fmt::format("With this version of PyTorch, the types and strides of tensors are not checked in {}.",
                    joinedWithAnd(unknown)));
  if (const Libtorch* torch = Libtorch::get();
      torch && (!torch->nextSequenceNumber ||
                !has(PRODUCT, BATCHED_PRODUCT, ADDED_PRODUCT, ADDED_BATCHED_PRODUCT, AUTOGRAD_NODE)))
    caveats.emplace_back("With this version of PyTorch, the backward pass of a matrix product may name no layer.");
  if (!showsCudaGraphs(*library) && Libtorch::get())
    caveats.emplace_back("With this version of PyTorch, freed tensors are not looked for in C++ operators.");
  if (!library->find(MEMORY_REPORT))
    caveats.emplace_back("With this version of PyTorch, the bounds and lifetimes of tensors are not checked.");
  dlerror();
  return caveats;
}

}  // namespace cudnncheck

using cudnncheck::HiddenFunction;
using cudnncheck::Returned;
using cudnncheck::Word;

#define EXPORTED extern "C" __attribute__((visibility("default")))

EXPORTED void reportMemory(Word start, int64_t bytes, Word allocated, Word reserved,
                           uint16_t device) asm(MEMORY_REPORT);
[[gnu::hot]] void reportMemory(Word start, int64_t bytes, Word allocated, Word reserved, uint16_t device) {
  static constinit HiddenFunction real(MEMORY_REPORT);
  if (static_cast<int8_t>(device) == cudnncheck::pyTorchsCudaDevice) [[likely]]
    cudnncheck::noteMemory(start, bytes, reserved, static_cast<int8_t>(device >> 8));
  real.behind<decltype(reportMemory)>(__builtin_return_address(0))(start, bytes, allocated, reserved, device);
}

/// Gives an extension its argument. The caster is the tensor. PyTorch's own bindings come here too, and often.
EXPORTED bool loadArgument(Word caster, Word object, bool converts) asm(PYBIND_ARGUMENT);
[[gnu::hot]] bool loadArgument(Word caster, Word object, bool converts) {
  static constinit HiddenFunction real(PYBIND_ARGUMENT);
  const bool isTensor = real.behind<decltype(loadArgument)>(__builtin_return_address(0))(caster, object, converts);
  if (isTensor && !real.isCalledByItsOwner(__builtin_return_address(0))) cudnncheck::noteTensor(caster);
  return isTensor;
}

#define EXPORTS_TENSOR(hook, symbol)                                                        \
  EXPORTED Word hook(Word tensor, Word second, Word third) asm(symbol);                     \
  Word hook(Word tensor, Word second, Word third) {                                         \
    static constinit HiddenFunction real(symbol);                                           \
    cudnncheck::noteTensor(tensor);                                                         \
    return real.behind<decltype(hook)>(__builtin_return_address(0))(tensor, second, third); \
  }

EXPORTS_TENSOR(toDlpack, "_ZN2at8toDLPackERKNS_6TensorE")
EXPORTS_TENSOR(toVersionedDlpack, "_ZN2at17toDLPackVersionedERKNS_6TensorE")
EXPORTS_TENSOR(toReadOnlyDlpack, "_ZN2at25toDLPackVersionedReadOnlyERKNS_6TensorE")
EXPORTS_TENSOR(lendToDlpack, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensor")
EXPORTS_TENSOR(lendReadOnlyToDlpack, "_ZN2at17toDLPackNonOwningERKNS_6TensorEP8DLTensorb")

#define USES_CUDA_GRAPH(hook, symbol)                                \
  EXPORTED void hook(Word graph) asm(symbol);                        \
  void hook(Word graph) {                                            \
    static constinit HiddenFunction real(symbol);                    \
    cudnncheck::distrustFreesInOperators();                          \
    real.behind<decltype(hook)>(__builtin_return_address(0))(graph); \
  }

USES_CUDA_GRAPH(endCapture, GRAPH_CAPTURED)
USES_CUDA_GRAPH(replayGraph, GRAPH_REPLAY)

EXPORTED void runNode(Word engine, Word task, Word node, Word inputs, Word queue) asm(AUTOGRAD_NODE);
[[gnu::hot]] void runNode(Word engine, Word task, Word node, Word inputs, Word queue) {
  static constinit HiddenFunction real(AUTOGRAD_NODE);
  const auto outer = std::exchange(cudnncheck::runningNode, {node, cudnncheck::HookFrame(__builtin_frame_address(0))});
  real.behind<decltype(runNode)>(__builtin_return_address(0))(engine, task, node, inputs, queue);
  cudnncheck::runningNode = outer;
}

EXPORTED Returned newTensor(Word sizes, Word rank, Word allocator, Word keys, Word type, Word format) asm(NEW_TENSOR);
[[gnu::hot]] Returned newTensor(Word sizes, Word rank, Word allocator, Word keys, Word type, Word format) {
  static constinit HiddenFunction real(NEW_TENSOR);
  Returned tensor =
      real.behind<decltype(newTensor)>(__builtin_return_address(0))(sizes, rank, allocator, keys, type, format);
  const bool isFormatGiven = (format >> 8 & 0xFF) != 0;
  if (cudnncheck::operationsHook.mayBeLive()) cudnncheck::noteNewTensor(cudnncheck::toWord(&tensor), isFormatGiven);
  return tensor;
}

EXPORTED Returned newStridedTensor(Word sizes, Word rank, Word strides, Word strideCount, Word allocator, Word keys,
                                   Word type) asm(NEW_STRIDED_TENSOR);
[[gnu::hot]] Returned newStridedTensor(Word sizes, Word rank, Word strides, Word strideCount, Word allocator, Word keys,
                                       Word type) {
  static constinit HiddenFunction real(NEW_STRIDED_TENSOR);
  Returned tensor = real.behind<decltype(newStridedTensor)>(__builtin_return_address(0))(
      sizes, rank, strides, strideCount, allocator, keys, type);
  if (cudnncheck::operationsHook.mayBeLive()) cudnncheck::noteNewTensor(cudnncheck::toWord(&tensor), true);
  return tensor;
}

/// Autograd passes a product on through these, once it has made the node of its backward pass.
#define MULTIPLIES(hook, symbol, left, right)                                                                \
  EXPORTED Returned hook(Word keys, Word first, Word second, Word third, Word beta, Word alpha) asm(symbol); \
  [[gnu::hot]] Returned hook(Word keys, Word first, Word second, Word third, Word beta, Word alpha) {        \
    static constinit HiddenFunction real(symbol);                                                            \
    const auto function = real.behind<decltype(hook)>(__builtin_return_address(0));                          \
    cudnncheck::noteProduct(left, right, __builtin_frame_address(0));                                        \
    Returned returned = function(keys, first, second, third, beta, alpha);                                   \
    cudnncheck::leaveOperation();                                                                            \
    return returned;                                                                                         \
  }

MULTIPLIES(product, PRODUCT, first, second)
MULTIPLIES(batchedProduct, BATCHED_PRODUCT, first, second)
MULTIPLIES(addedProduct, ADDED_PRODUCT, second, third)
MULTIPLIES(addedBatchedProduct, ADDED_BATCHED_PRODUCT, second, third)

// More words and reals than any of the functions takes. Whatever lies in the others is passed on, and not looked at.
#define EACH_WORD(P)                                                                                                  \
  P(0), P(1), P(2), P(3), P(4), P(5), P(6), P(7), P(8), P(9), P(10), P(11), P(12), P(13), P(14), P(15), P(16), P(17), \
      P(18), P(19), P(20), P(21), P(22), P(23), P(24), P(25)
#define DECLARED(number) Word word##number
#define PASSED(number) word##number
#define PARAMETERS EACH_WORD(DECLARED), double real0, double real1, double real2

#define OPERATION(hook, symbol, pass, ...)                                                                       \
  EXPORTED Returned hook(PARAMETERS) asm(symbol);                                                                \
  [[gnu::hot]] Returned hook(PARAMETERS) {                                                                       \
    static constinit HiddenFunction real(symbol);                                                                \
    static constexpr cudnncheck::OperationSignature signature{cudnncheck::OperationPass::pass, {{__VA_ARGS__}}}; \
    const Word words[]{EACH_WORD(PASSED)};                                                                       \
    const auto function = real.behind<decltype(hook)>(__builtin_return_address(0));                              \
    cudnncheck::noteOperation(signature, words, __builtin_frame_address(0));                                     \
    Returned returned = function(EACH_WORD(PASSED), real0, real1, real2);                                        \
    if (cudnncheck::verify::Verifier::hasPostponedScan()) cudnncheck::launchPostponedScan(0, 0);                 \
    cudnncheck::leaveOperation();                                                                                \
    return returned;                                                                                             \
  }

constexpr bool mayBeNone = true;

OPERATION(convolution, CONVOLUTION, Forward, {0, "input"}, {1, "weight"})
OPERATION(convolutionBackward, CONVOLUTION_BACKWARD, BackwardInTwoCalls, {1, "input"}, {2, "weight"},
          {0, "grad_output"})
OPERATION(convolutionRelu, CONVOLUTION_RELU, Forward, {0, "input"}, {1, "weight"}, {2, "bias", mayBeNone})
OPERATION(convolutionAddRelu, CONVOLUTION_ADD_RELU, Forward, {0, "input"}, {1, "weight"}, {2, "z"},
          {4, "bias", mayBeNone})
OPERATION(batchNorm, BATCH_NORM, Forward, {0, "input"}, {1, "weight"}, {2, "bias", mayBeNone},
          {3, "running_mean", mayBeNone}, {4, "running_var", mayBeNone})
OPERATION(batchNormBackward, BATCH_NORM_BACKWARD, Backward, {0, "input"}, {2, "weight"}, {1, "grad_output"},
          {5, "save_mean", mayBeNone}, {6, "save_var", mayBeNone})
OPERATION(rnn, RNN, Forward, {0, "input"}, {5, "hx"}, {6, "cx", mayBeNone})
OPERATION(rnnBackward, RNN_BACKWARD, Backward, {0, "input"}, {5, "hx"}, {6, "cx", mayBeNone}, {7, "output"},
          {8, "grad_output", mayBeNone}, {9, "grad_hy", mayBeNone}, {10, "grad_cy", mayBeNone})
OPERATION(attention, ATTENTION, Forward, {0, "query"}, {1, "key"}, {2, "value"}, {3, "attn_mask", mayBeNone})
OPERATION(attentionBackward, ATTENTION_BACKWARD, Backward, {1, "query"}, {2, "key"}, {3, "value"}, {8, "attn_mask"},
          {0, "grad_output"}, {4, "out"}, {5, "logsumexp"})
