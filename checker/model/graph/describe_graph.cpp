#include "checker/model/graph/describe_graph.h"

#include <fmt/format.h>

#include "checker/model/graph/execution.h"

namespace cudnncheck {
namespace {

std::string describeValues(const Setting& setting) {
  const AttributeSpec* spec = findAttributeSpec(setting.attribute);
  const auto takes = [&](AttributeType type) { return spec && spec->takes(static_cast<int64_t>(type)); };
  if (setting.parts.size() == 1 && setting.parts.front()) return describe(*setting.parts.front());
  if (!setting.parts.empty()) return counted(std::ssize(setting.parts), "descriptor");
  if (setting.values.size() != 1 || (spec && spec->isList)) return listed(setting.values);
  const int64_t value = setting.values.front();
  if (takes(AttributeType::DataType)) return typeName(static_cast<DataType>(value));
  if (setting.attribute == Attribute::PointwiseMode) return shortEnumName("cudnnPointwiseMode_t", value);
  if (setting.attribute == Attribute::ReductionOperator) return shortEnumName("cudnnReduceTensorOp_t", value);
  const bool isReal = takes(AttributeType::Float) || takes(AttributeType::Double);
  return isReal && value != static_cast<int32_t>(value) ? fmt::format("{:g}", std::bit_cast<double>(value))
                                                        : std::to_string(value);
}

std::string describeOperation(const Graph& graph, const Operation& operation) {
  std::vector<std::string> inputs, outputs;
  for (const Port& port : operation.ports) {
    const GraphTensor& tensor = graph.tensors[port.tensor];
    if (port.flow() != Flow::Writes)
      inputs.push_back(uidName(tensor.uid));
    else
      outputs.push_back(uidName(tensor.uid) +
                        (tensor.isVirtual ? fmt::format(" (virtual {})", describe(tensor.layout)) : ""));
  }
  std::string text = fmt::format("{}({}) -> {}", operation.name(), fmt::join(inputs, ", "), fmt::join(outputs, ", "));
  for (const auto& [attribute, word] : {std::pair{Attribute::PrePaddings, "padding"},
                                        {Attribute::FilterStrides, "stride"},
                                        {Attribute::Dilations, "dilation"},
                                        {Attribute::ConvolutionComputeType, "in"},
                                        {Attribute::ReductionOperator, "by"}})
    if (const Setting* setting = operation.settings.find(attribute))
      text += fmt::format(", {} {}", word, describeValues(*setting));
  return text;
}

}  // namespace

std::string uidName(int64_t uid) { return fmt::format("uid {}", uid); }

std::string subjectOf(const GraphTensor& tensor) {
  return tensor.role.empty() ? uidName(tensor.uid) : fmt::format("{} ({})", tensor.role, uidName(tensor.uid));
}

std::string labelOf(const GraphTensor& tensor) {
  return uidName(tensor.uid) + (tensor.role.empty() ? "" : ", " + tensor.role);
}

std::string describe(const GraphTensor& tensor) {
  std::string text = describe(tensor.layout);
  if (tensor.vectorCount > 1) text += fmt::format(", in vectors of {}", tensor.vectorCount);
  if (tensor.raggedOffsets) text += ", ragged";
  if (tensor.isVirtual) return text + ", virtual";
  return tensor.isByValue ? text + ", by value" : fmt::format("{}, aligned to {}", text, tensor.alignment);
}

std::string describe(const Graph& graph) {
  constexpr size_t mostNamed = 5;
  if (graph.attention) return graph.attention->isBackward ? "backward attention" : "attention";
  if (graph.operations.size() > mostNamed) return counted(std::ssize(graph.operations), "operation");
  std::vector<std::string> names;
  for (const Operation& operation : graph.operations) names.push_back(operation.name());
  return names.empty() ? "no known operation" : joinedWithAnd(names);
}

std::vector<std::string> listGraph(const Graph& graph, size_t mostOperations) {
  std::vector<std::string> lines;
  if (graph.operations.size() <= mostOperations)
    for (const Operation& operation : graph.operations) lines.push_back(describeOperation(graph, operation));
  for (const GraphTensor& tensor : graph.tensors)
    if (!tensor.isVirtual || !tensor.isWritten)
      lines.push_back(fmt::format("{}: {}", labelOf(tensor), describe(tensor)));
  return lines;
}

void drawGraph(const Graph& graph, Figure& figure) {
  constexpr size_t mostDrawn = 64;
  if (graph.operations.size() > mostDrawn || !figure.graph.empty()) return;
  for (const Operation& operation : graph.operations) {
    Figure::Step& step = figure.graph.emplace_back(Figure::Step{operation.name()});
    for (const Port& port : operation.ports)
      (port.flow() == Flow::Writes ? step.outputs : step.inputs).push_back(uidName(graph.tensors[port.tensor].uid));
  }
}

std::string describe(const Setting& setting) {
  return fmt::format("{} = {}", attributeName(setting.attribute), describeValues(setting));
}

std::string describe(const Backend& descriptor) {
  std::string text = nounOf(descriptor.kind);
  if (descriptor.kind == BackendKind::Tensor && descriptor.phase == Phase::Finalized) {
    const GraphTensor tensor = tensorOf(descriptor, 0);
    return fmt::format("{}, {}", uidName(tensor.uid), describe(tensor));
  }
  if (descriptor.isLoaded) text = "loaded " + text;
  if (descriptor.graph)
    text += fmt::format(" {} {}", descriptor.kind == BackendKind::Graph ? "of" : "for", describe(*descriptor.graph));
  if (descriptor.workspaceBytes >= 0)
    text += fmt::format(", {} of workspace", counted(descriptor.workspaceBytes, "byte"));
  if (descriptor.find(Attribute::PackUids)) text += " for UIDs " + listed(descriptor.list(Attribute::PackUids));
  return descriptor.isReady() ? text : text + ", not finalized";
}

std::string BufferName::text() const {
  if (!parameter.empty()) return std::string(parameter);
  return uid ? uidName(*uid) : attributeName(Attribute::PackWorkspace);
}

BufferName bufferNameOf(const Call& call, const Operand& operand) {
  return {.uid = isWorkspace(call, operand) ? std::nullopt : std::optional(operand.uid)};
}

std::string nameOf(const Call& call, const Operand& operand) { return bufferNameOf(call, operand).text(); }

}  // namespace cudnncheck
