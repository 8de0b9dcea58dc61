#include "checker/model/graph/serialised.h"

#include <map>
#include <nlohmann/json.hpp>

namespace cudnncheck {
namespace {

using Json = nlohmann::json;

constexpr int oldestSchema = 4, newestSchema = 6;
constexpr int deepestSerialisedNesting = 12;

/// Throws on anything but shallow JSON.
Json parseShallow(std::string_view text) {
  return Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    return depth <= deepestSerialisedNesting ? true : throw std::invalid_argument("nested too deeply");
  });
}

int64_t enumValue(std::string_view type, std::string_view name) {
  for (const EnumMember& member : enumMembers(type))
    if (member.name == name) return member.value;
  return -1;
}

/// "seqLenQ" in the text is "SEQ_LEN_QDESC" in the table.
std::string lettersOf(std::string_view name) {
  if (name.ends_with("DESC") || name.ends_with("Desc")) name.remove_suffix(std::string_view("DESC").size());
  std::string letters;
  for (const unsigned char letter : name)
    if (letter != '_') letters += static_cast<char>(std::toupper(letter));
  return letters;
}

const AttributeSpec* portNamed(BackendKind kind, std::string_view key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> otherNames{{{"matA", "A"},
                                                                                     {"matB", "B"},
                                                                                     {"matC", "C"},
                                                                                     {"mOverride", "GEMM_M_OVERRIDE"},
                                                                                     {"nOverride", "GEMM_N_OVERRIDE"},
                                                                                     {"kOverride", "GEMM_K_OVERRIDE"},
                                                                                     {"seedTensor", "SEED"}}};
  for (const auto& [inText, inTable] : otherNames)
    if (key == inText) key = inTable;
  if (const DescriptorSpec* spec = findDescriptorSpec(kind))
    for (const AttributeSpec& attribute : spec->attributes)
      if (attribute.part == BackendKind::Tensor && lettersOf(attribute.suffix) == lettersOf(key)) return &attribute;
  return nullptr;
}

int64_t uidOf(const Json& tensor) { return std::stoll(tensor.at("name").get<std::string>()); }

size_t readTensor(const Json& json, Graph& graph) {
  const auto dims = [&](const char* key) { return Dims(json.at(key).get<std::vector<int64_t>>()); };
  const int64_t type = enumValue("cudnnDataType_t", json.at("dataType").get<std::string>());
  GraphTensor tensor{uidOf(json),          {static_cast<DataType>(type), Format::Strided, dims("dim"), dims("stride")},
                     json.at("vectCount"), json.at("ptrAlignment"),
                     json.at("isVirtual"), json.at("isByValue")};
  constexpr size_t knownKeys = 10;
  tensor.isUnderstood = type >= 0 && json.size() == knownKeys + json.count("isRagged");
  tensor.isReordered = !json.value("reordering", "NONE").ends_with("NONE");
  if (json.contains("isRagged")) tensor.raggedOffsets = graph.tensors[readTensor(json.at("isRagged").at(0), graph)].uid;
  return graph.add(tensor);
}

Operation readOperation(const Json& json, const std::map<std::string, size_t>& tensors) {
  const std::string name = json.at("operation");
  Operation operation{static_cast<BackendKind>(enumValue("cudnnBackendDescriptorType_t", name))};
  for (const auto& [key, value] : json.items())
    for (const Json& entry : value)  // one value is a list of one
      if (const auto tensor = entry.is_string() && !value.is_object() ? tensors.find(entry) : tensors.end();
          tensor != tensors.end())
        operation.ports.push_back({portNamed(operation.kind, key), tensor->second});
  const auto readEnum = [&](const char* key, Attribute attribute, std::string_view type) {
    if (json.contains(key)) operation.settings.set({attribute, {enumValue(type, json.at(key).get<std::string>())}});
  };
  readEnum("pointwiseMode", Attribute::PointwiseMode, "cudnnPointwiseMode_t");
  readEnum("reductionOp", Attribute::ReductionOperator, "cudnnReduceTensorOp_t");
  const bool multiplies = operation.kind == BackendKind::MatmulOperation;
  readEnum("mathPrec", multiplies ? Attribute::MatmulComputeType : Attribute::PointwisePrecision, "cudnnDataType_t");
  for (const auto& [attribute, key] :
       {std::pair{Attribute::PointwiseAlpha1, "alpha1"}, {Attribute::PointwiseAlpha2, "alpha2"}})
    if (const double scale = json.value(key, 1.0); scale != 1)
      operation.settings.set({attribute, {std::bit_cast<int64_t>(scale)}, {}, AttributeType::Double});
  if (operation.is(PointwiseMode::Index)) operation.settings.set({Attribute::PointwiseAxis, {json.value("axis", -1)}});
  if (json.contains("subgraph"))
    operation.settings.set({Attribute::ForwardScores, {json.value("subgraphInputUid", -1)}});
  if (json.value("statsLog2", false)) operation.settings.set({Attribute::StatisticsInBaseTwo, {1}});
  if (operation.kind == BackendKind::Concat) operation.settings.set({Attribute::ConcatInPlace, {}});
  if (operation.convolves())
    for (const auto& [attribute, key] :
         {std::pair{Attribute::FilterStrides, "stride"}, {Attribute::Dilations, "dilation"}})
      operation.settings.set({attribute, json.value(key, std::vector<int64_t>())});
  return operation;
}

Graph readGraph(const Json& json) {
  if (std::max(json.at("tensors").size(), json.at("nodes").size()) > mostGraphParts)
    throw std::length_error("too large");
  Graph graph;
  std::map<std::string, size_t> tensors;
  for (const Json& tensor : json.at("tensors")) tensors.emplace(tensor.at("name"), readTensor(tensor, graph));
  for (const Json& operation : json.at("nodes")) {
    graph.operations.push_back(readOperation(operation, tensors));
    if (operation.contains("subgraph") && graph.operations.back().kind != BackendKind::ReductionOperation)
      graph.addNested(readGraph(operation.at("subgraph")));
    if (operation.contains("softmax"))
      graph.operations.emplace_back(readOperation(operation.at("softmax"), tensors)).isNested = true;
  }
  return graph;
}

}  // namespace

std::string graphTextOf(std::string_view serialisedPlan) try {
  const Json plan = parseShallow(serialisedPlan.substr(0, serialisedPlan.find('\0')));
  const int schema = plan.at("schemaVersion");
  return schema >= oldestSchema && schema <= newestSchema ? plan.at("operationGraph").dump() : "";
} catch (const std::exception&) {
  return "";
}

std::optional<Graph> parseGraph(std::string_view graphText) try {
  Graph graph = readGraph(parseShallow(graphText));
  graph.complete();
  return graph;
} catch (const std::exception&) {
  return std::nullopt;
}

}  // namespace cudnncheck
