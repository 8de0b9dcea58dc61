// Whether what cuDNN is told about a pointer is true of the tensor that it was taken from.
#include "checker/model/extent.h"
#include "checker/model/layout_match.h"
#include "checker/rules/graph/graph_findings.h"
#include "checker/rules/pytorch_terms.h"

namespace cudnncheck {
namespace {

constexpr Rule wrongTensorType{
    "wrong-tensor-type",
    Severity::Error,
    "A PyTorch tensor is described with another type than it has",
    "cuDNN sees only an address, so it takes the bytes for the described type and returns SUCCESS. A tensor of int8 or "
    "uint8 may hold anything, and so may a flat tensor of another length.",
    "cuDNN API reference: cudnnSetTensorNdDescriptor, CUDNN_ATTR_TENSOR_DATA_TYPE",
    Reaction::CannotSee};

constexpr Rule wrongTensorLayout{
    "wrong-tensor-layout",
    Severity::Error,
    "The described strides lead to other elements than a PyTorch tensor has there",
    "A channels-last tensor is described as NCHW, a slice as packed, or a plan was kept for other strides. cuDNN sees "
    "only an address, and returns SUCCESS. It is correct to describe a part of a tensor, or to reshape or transpose "
    "it. "
    "An element-wise operation may take its elements in any order, if all its tensors have the same one.",
    "cuDNN API reference: cudnnSetTensorNdDescriptor, CUDNN_ATTR_TENSOR_STRIDES",
    Reaction::CannotSee};

constexpr Rule addressOfFreedTensor{
    "address-of-freed-tensor",
    Severity::Warning,
    "A pointer was taken from a PyTorch tensor whose memory now belongs to another",
    "In `x.contiguous().data_ptr()`, the copy is freed at once, and PyTorch gives its memory to the next tensor. This "
    "is reported if the freed tensor fits the description, and Python has not taken the address of the new one.",
    "docs/frameworks.md; tests/gpu/pytorch_scenarios.py",
    Reaction::CannotSee};

/// A pointer of the call, and what it is described as.
struct DescribedPointer {
  const Argument* argument;
  const Param* param;  // null for an operand
  Tensor layout;
  bool hasStrides;  // false where they are not all that places its elements
};
using DescribedPointers = std::vector<DescribedPointer>;

DescribedPointers describedPointersOf(const Call& call) {
  DescribedPointers pointers;
  pointers.reserve(call.function->deviceData.size() + call.operands.size());
  for (const Param& param : call.function->deviceData)
    if (const auto layout = call[param].isLive() ? layoutOf(call, param) : std::nullopt;
        layout && layout->type != DataType::Untyped)
      pointers.push_back({&call[param], &param, *layout, vectorWidth(layout->type) == 1});
  for (const Operand& operand : call.operands) {
    if (!operand.isLive() || !operand.tensor || !operand.tensor->isUnderstood || operand.isByValue) continue;
    const auto layout = layoutOf(call, operand);
    pointers.push_back({&operand, nullptr, layout.value_or(operand.tensor->layout), layout.has_value()});
  }
  return pointers;
}

Pointer inWords(const Call& call, const DescribedPointer& pointer, const Findings& out) {
  return pointer.param ? pointerOf(*pointer.param, out)
                       : pointerOf(call, static_cast<const Operand&>(*pointer.argument));
}

bool treatsElementsAlike(const Call& call) {
  constexpr int64_t wholeInstance = 0;
  if (call.graph)
    return std::all_of(call.graph->operations.begin(), call.graph->operations.end(), [](const Operation& operation) {
      return (operation.kind == BackendKind::PointwiseOperation && !operation.is(PointwiseMode::Index)) ||
             operation.kind == BackendKind::ReductionOperation;
    });
  const Function& function = *call.function;
  return isOf<Family::Activation, Family::Dropout, Family::Transform, Family::Fill>(function) ||
         function.has(arg::aDesc) ||  // cudnnAddTensor, cudnnOpTensor and cudnnReduceTensor
         (function.family == Family::Softmax && call.integer(arg::mode) == wholeInstance);
}

bool haveSamePlaces(Tensor first, const Tensor& second) {
  first.type = second.type;
  return first.sameLayout(second);
}

/// Whether the call gives the same result, since it mixes up the elements of all its tensors in one way.
bool isOrderHarmless(const Call& call, const DescribedPointers& all, const Tensor& described, const Tensor& actual) {
  return treatsElementsAlike(call) && std::all_of(all.begin(), all.end(), [&](const DescribedPointer& other) {
           const auto tensors = other.argument->tensors;
           const bool liesAlike = tensors.empty() || std::any_of(tensors.begin(), tensors.end(), [&](const auto& any) {
                                    return haveSamePlaces(any.layout, actual);
                                  });
           return other.layout.dims.product() == 1 || (haveSamePlaces(other.layout, described) && liesAlike);
         });
}

/// Null if the description suits that tensor.
const Rule* brokenRule(const Call& call, const DescribedPointers& all, const DescribedPointer& pointer,
                       const Tensor& actual) {
  if (isOtherType(pointer.layout, actual)) return &wrongTensorType;
  const Argument& argument = *pointer.argument;
  const bool overruns = argument.memory.room >= 0 && argument.bytes > argument.memory.room;
  if (!pointer.hasStrides || elementBits(pointer.layout.type) != elementBits(actual.type)) return nullptr;
  // Where the dimensions differ too, the plainest thing to say is that it is too short.
  if (overruns && pointer.layout.dims.product() != actual.dims.product()) return nullptr;
  const LayoutMatch match = matchLayouts(pointer.layout, actual);
  const bool isHarmless = match == LayoutMatch::OtherOrder && isOrderHarmless(call, all, pointer.layout, actual);
  return match == LayoutMatch::Fits || isHarmless ? nullptr : &wrongTensorLayout;
}

std::string conversionTo(const Rule& rule, const Tensor& described) {
  if (&rule == &wrongTensorType)
    return dtypeName(described.type).empty() ? "" : fmt::format(".to(torch.{})", dtypeName(described.type));
  if (described.isPacked(Format::Nchw)) return ".contiguous()";
  if (described.rank() < 4 || !described.isPacked(Format::Nhwc)) return "";
  return fmt::format(".contiguous(memory_format=torch.channels_last{})", described.rank() == 4 ? "" : "_3d");
}

void suggestFix(const Call& call, const Rule& rule, const Tensor& described, const FrameworkTensor& tensor,
                Findings& out) {
  const std::string conversion = conversionTo(rule, described);
  const Tensor& actual = tensor.layout;
  if (tensor.name.empty()) {
    const std::string truth = &rule == &wrongTensorType ? fmt::format("as {}", typeName(actual.type))
                                                        : fmt::format("with its own sizes {} and strides {}",
                                                                      listed(actual.dims), listed(actual.strides));
    out.fix("describe it {}{}.", truth,
            conversion.empty() ? "" : fmt::format(", or convert it with {} first", conversion));
    return;
  }
  out.detail("PyTorch has made this description, so the fault is not in your program.");
  if (conversion.empty() || tensor.name.starts_with("grad_") || tensor.name == FrameworkTensor::madeByOperation)
    out.fix("{}.", wayAroundCudnn(call.graph));
  else
    out.fix("pass {}{}, or {}.", tensor.name, conversion, wayAroundCudnn(call.graph));
}

std::string wordsFor(const FrameworkTensor& tensor) {
  if (tensor.name == FrameworkTensor::madeByOperation) return "the tensor that PyTorch made for it";
  return tensor.name.empty() ? "its tensor" : fmt::format("the tensor `{}`", tensor.name);
}

void reportMismatch(const Call& call, const Rule& rule, const DescribedPointer& described,
                    const FrameworkTensor& tensor, Findings& out) {
  const Pointer pointer = inWords(call, described, out);
  const Tensor &layout = described.layout, &actual = tensor.layout;
  const std::string which = wordsFor(tensor);
  if (&rule == &wrongTensorType)
    out.add(rule, "{} is described as {}, but {} is {}.", pointer.subject, typeName(layout.type), which,
            dtypeName(actual.type));
  else if (layout.dims == actual.dims)
    out.add(rule, "{} is described with strides {}, but {} has {}.", pointer.subject, listed(layout.strides), which,
            listed(actual.strides));
  else
    out.add(rule, "{} is described as {} with strides {}, which leads to other elements than {} has there.",
            pointer.subject, listed(layout.dims), listed(layout.strides), which);
  out.blameNamed(pointer.name)
      .detail("The tensor is {}.", describeForPython(actual))
      .detail("{} takes it for {}.", call.library(), describeForPython(layout))
      .line(pointer.source);
  if (&rule == &wrongTensorLayout && call.graph && layout.dims == actual.dims)
    out.detail("Was the plan kept from an earlier call, whose tensor had those strides?");
  suggestFix(call, rule, layout, tensor, out);
}

void checkFreedTensor(const Call& call, const DescribedPointer& described, Findings& out) {
  for (const FrameworkTensor& tensor : described.argument->tensors) {
    if (tensor.layout.type != described.layout.type || tensor.layout.dims.product() != described.layout.dims.product())
      continue;
    const Pointer pointer = inWords(call, described, out);
    out.add(addressOfFreedTensor, "{} is the address of a tensor that has been freed: {}.", pointer.subject,
            describeForPython(tensor.layout))
        .blameNamed(pointer.name)
        .detail("PyTorch has since given its memory to another tensor.")
        .fix("{}", keepTheTensor);
    return;
  }
}

[[gnu::noinline]] void checkDescriptions(const Call& call, Findings& out) {
  const DescribedPointers all = describedPointersOf(call);
  const DescribedPointer* lastReported = nullptr;
  for (const DescribedPointer& pointer : all) {
    const auto tensors = pointer.argument->tensors;
    if (tensors.empty()) continue;
    const FrameworkTensor& latest = tensors.back();
    if (latest.isFreed) {
      checkFreedTensor(call, pointer, out);
      lastReported = nullptr;
    } else if (std::all_of(tensors.begin(), tensors.end(),
                           [&](const FrameworkTensor& any) { return brokenRule(call, all, pointer, any.layout); })) {
      // One description that is wrong for both the input and the output is one mistake.
      if (lastReported && lastReported->layout == pointer.layout &&
          lastReported->argument->tensors.back().layout == latest.layout)
        out.blameNamed(inWords(call, pointer, out).name);
      else
        reportMismatch(call, *brokenRule(call, all, pointer, latest.layout), pointer, latest, out);
      lastReported = &pointer;
    }
  }
}

void checkTensors(const Call& call, Findings& out) {
  const auto hasTensors = [](const Argument& argument) { return !argument.tensors.empty(); };
  if (std::any_of(call.arguments.begin(), call.arguments.end(), hasTensors) ||
      std::any_of(call.operands.begin(), call.operands.end(), hasTensors))
    checkDescriptions(call, out);
}

}  // namespace

RuleSet frameworkTensorRules() {
  return {{&wrongTensorType, &wrongTensorLayout, &addressOfFreedTensor},
          {{Stage::Before, checkTensors,
            [](const Function& f) { return f.purpose == Purpose::Compute || f.purpose == Purpose::BackendRun; }}}};
}

}  // namespace cudnncheck
