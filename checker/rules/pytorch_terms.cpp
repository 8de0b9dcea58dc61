#include "checker/rules/pytorch_terms.h"

#include <fmt/format.h>

#include "checker/model/describe.h"
#include "checker/model/graph/graph.h"

namespace cudnncheck {

std::string_view dtypeName(DataType type) {
  switch (type) {
    case DataType::Float: return "float32";
    case DataType::Double: return "float64";
    case DataType::Half: return "float16";
    case DataType::BFloat16: return "bfloat16";
    case DataType::Int8: return "int8";
    case DataType::UInt8: return "uint8";
    case DataType::Int32: return "int32";
    case DataType::UInt32: return "uint32";
    case DataType::Int64: return "int64";
    case DataType::Boolean: return "bool";
    case DataType::Fp8E4M3: return "float8_e4m3fn";
    case DataType::Fp8E5M2: return "float8_e5m2";
    default: return "";
  }
}

std::string describeForPython(const Tensor& tensor) {
  const std::string type = dtypeName(tensor.type).empty() ? typeName(tensor.type) : std::string(dtypeName(tensor.type));
  const std::string shape = fmt::format("{} {}", type, listed(tensor.dims));
  if (tensor.isPacked(Format::Nchw)) return shape + ", contiguous";
  const bool isChannelsLast = tensor.rank() > 3 && tensor.isPacked(Format::Nhwc);
  return fmt::format("{}{} with strides {}", shape, isChannelsLast ? ", channels-last," : "", listed(tensor.strides));
}

std::string_view wayAroundCudnn(const Graph* graph) {
  return graph && graph->attention ? "call torch.backends.cuda.enable_cudnn_sdp(False)"
                                   : "set torch.backends.cudnn.enabled = False";
}

std::string remedyInPyTorch(const Graph& graph, const Remedy* remedy) {
  const std::vector<Edit> none;
  std::vector<std::string> steps;
  const auto once = [&](std::string_view start, std::string_view rest) {
    if (std::ranges::none_of(steps, [&](const std::string& step) { return step.starts_with(start); }))
      steps.push_back(fmt::format("{}{}", start, rest));
  };
  // PyTorch sets the compute type itself, and has no other way to convolve integers on a GPU.
  if (std::ranges::any_of(graph.tensors,
                          [](const GraphTensor& any) { return any.isGathered && isInteger(any.layout.type); }))
    once(".to(torch.", "float32)");
  for (const Edit& edit : remedy ? remedy->edits : none) {
    if (edit.setting == "dataType")
      once(".to(torch.", fmt::format("{})", dtypeName(static_cast<DataType>(edit.value))));
    if (edit.setting == "innermost" || edit.setting == "format")
      once(".contiguous(", edit.name.ends_with("NHWC") ? "memory_format=torch.channels_last)" : ")");
    if (edit.setting == "alignment") once(".clone(", ")");
    if (edit.setting.starts_with("dim"))
      once(remedy->limit.empty() ? "F.pad" : ".split(",
           remedy->limit.empty() ? "" : fmt::format("{}, dim={})", edit.value, edit.setting.back()));
  }
  if (steps.empty()) return fmt::format("{} to do without cuDNN.", wayAroundCudnn(&graph));
  return fmt::format("use {} on the tensors{}.", joinedWithAnd(steps),
                     graph.attention ? fmt::format(", or {}", wayAroundCudnn(&graph)) : "");
}

}  // namespace cudnncheck
