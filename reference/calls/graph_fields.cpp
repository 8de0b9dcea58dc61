// How the tensors of a graph are found, and which of them are checked.
#include "reference/calls/graph_fields.h"

#include "checker/model/graph/describe_graph.h"
#include "checker/model/graph/execution.h"

namespace cudnncheck::reference {
namespace {

bool isInMemory(const GraphTensor& tensor) { return !tensor.isVirtual && !tensor.isByValue; }

/// A row's shares cannot add up to more than 1. They may to less: ring attention passes the statistics of all keys with
/// only some of them, and a sink takes a share too.
void expectStatisticsOfTheseKeys(Formulas& out, GraphFields& fields, size_t statistics) {
  const Graph& graph = *out.call.graph;
  const Field given = fields.fieldOf(statistics);
  for (const Operation& operation : graph.operations) {
    const Port* shares = operation.is(PointwiseMode::Exp) ? operation.port("YDESC") : nullptr;
    if (!shares || graph.tensors[shares->tensor].layout.dims[3] != graph.attention->keys || graph.attention->keys == 1)
      continue;
    // The forward pass may have been another library's, which has rounded the scores in its own way.
    const Field least =
        combined(sumOf(fields.fieldOf(shares->tensor), given.dims), given, [](Term sum, Term logarithm) {
          return apply(Op::Widen, logarithm + apply(Op::Log, sum), 0.01 * (apply(Op::Abs, logarithm) + 2));
        });
    return out.expectAtLeast(fields.roleOf(statistics), least, fields.offsetsOf(statistics));
  }
}

/// A normalization is given its statistics in inference, and saves them in training.
bool isOutputOf(const Operation& operation, const Port& port) {
  return port.flow() == Flow::Writes ||
         (operation.kind == BackendKind::NormalizationForward && port.flow() == Flow::Unknown &&
          operation.settings.number(Attribute::NormalizationPhase, 0) == 1);
}

}  // namespace

GraphFields::GraphFields(Formulas& formulas, const EngineNotes& notes)
    : out_(formulas), graph_(*formulas.call.graph), notes_(notes), isLoaded_(planOf(formulas.call)->isLoaded) {
  for (const GraphTensor& tensor : graph_.tensors) {
    if (!tensor.isUnderstood || tensor.vectorCount != 1 || tensor.isReordered)
      throw Unsupported("a tensor has a layout that is not covered");
    if (elementBits(tensor.layout.type) <= 8 && tensor.layout.type != DataType::Boolean)
      throw Unsupported("its data is of a type that is not covered");
    Precision& coarsest = tensor.isWritten ? coarsestOutput_ : coarsestInput_;
    if (isInMemory(tensor)) coarsest = std::max(coarsest, precisionOf(tensor.layout.type));
  }
  Precision& steps = out_.terms.precision = coarsestInput_ == Precision::Double ? Precision::Double : Precision::Float;
  for (const Operation& operation : graph_.operations)
    for (const Attribute attribute :
         {Attribute::PointwisePrecision, Attribute::ReductionComputeType, Attribute::ResampleComputeType})
      steps = std::max(steps, precisionOf(static_cast<DataType>(operation.settings.number(attribute, -1))));
}

BufferRole GraphFields::roleOf(size_t tensor) const {
  const GraphTensor& own = graph_.tensors[tensor];
  const Call& call = out_.call;
  const auto operand = std::find_if(call.operands.begin(), call.operands.end(), [&](const Operand& any) {
    return any.tensor && any.uid == own.uid && any.bits != 0;
  });
  if (operand == call.operands.end()) throw Unsupported("a tensor of it has no pointer");
  const auto& statistics = graph_.attention ? graph_.attention->statistics : std::nullopt;
  return {.place = call.arguments.size() + static_cast<size_t>(operand - call.operands.begin()),
          .name = uidName(own.uid),
          .label = own.role.empty() ? uidName(own.uid) : own.role,
          .layout = own.layout,
          .isStatistics = statistics == tensor};
}

Field GraphFields::offsetsOf(size_t tensor) {
  const auto uid = graph_.tensors[tensor].raggedOffsets;
  const GraphTensor* offsets = uid ? graph_.find(*uid) : nullptr;
  if (uid && (!offsets || offsets->raggedOffsets)) throw Unsupported("a tensor has a layout that is not covered");
  return offsets ? stored(static_cast<size_t>(offsets - graph_.tensors.data())) : Field{};
}

Field GraphFields::stored(size_t tensor) {
  const BufferRole role = roleOf(tensor);
  if (!graph_.tensors[tensor].isByValue) return out_.input(role, offsetsOf(tensor));
  if (role.layout.dims.product() != 1) throw Unsupported("a scalar of it cannot be read");
  return {role.layout.dims,
          [value = out_.scalar(role.place, role.layout.type)](const Indices& /*index*/) { return value; }};
}

std::pair<const Operation*, const Port*> GraphFields::writerOf(size_t tensor) const {
  for (const Operation& operation : graph_.operations)
    for (const Port& port : operation.ports) {
      if (graph_.tensors[port.tensor].uid != graph_.tensors[tensor].uid || !isOutputOf(operation, port)) continue;
      if (graph_.tensors[port.tensor].layout.dims != graph_.tensors[tensor].layout.dims)
        throw Unsupported("one tensor of its graph has two shapes");
      return {&operation, &port};
    }
  return {};
}

Field GraphFields::fieldOf(size_t tensor) {
  if (const auto [known, isNew] = fields_.try_emplace(tensor); !isNew)
    return known->second.at ? known->second : throw Unsupported("its graph has a cycle");
  if (!writerOf(tensor).first) return fields_[tensor] = stored(tensor);
  const Field result = resultIn(tensor);
  const Precision type = precisionOf(graph_.tensors[tensor].layout.type);
  return fields_[tensor] = {result.dims, [=, this](const Indices& index) {
                              std::vector<int> key{static_cast<int>(tensor)};
                              for (const Term part : index) key.push_back(part.node);
                              if (const auto known = elements_.find(key); known != elements_.end())
                                return known->second;
                              const Term element = result.at(index);
                              return elements_[key] = type > out_.terms.precision ? roundTo(type, element) : element;
                            }};
}

Field GraphFields::portOf(const Operation& operation, std::string_view suffix) {
  const Port* port = operation.port(suffix);
  return port ? fieldOf(port->tensor) : Field{};
}

void addGraphFormulas(Formulas& out, const EngineNotes& notes) {
  const Graph* graph = out.call.graph;
  if (!graph || !graph->isUnderstood || !planOf(out.call) || !packOf(out.call))
    throw Unsupported("its graph is not known");
  if (packOf(out.call)->find(Attribute::OverriddenUids)) throw Unsupported("its pack overrides shapes");
  GraphFields fields(out, notes);
  const auto expect = [&](size_t tensor) {
    out.expect(fields.roleOf(tensor), fields.resultIn(tensor), fields.offsetsOf(tensor));
  };
  if (const auto& found = graph->attention) {
    // Its other outputs are scratch memory, which engines use as they like.
    for (const auto tensor : found->isBackward ? std::vector{found->dQ, found->dK, found->dV, found->dBias}
                                               : std::vector{found->o, found->statistics})
      if (tensor && isInMemory(graph->tensors[*tensor])) expect(*tensor);
    if (found->isBackward && found->statistics) expectStatisticsOfTheseKeys(out, fields, *found->statistics);
    return;
  }
  for (const Operation& operation : graph->operations)
    for (const Port& port : operation.ports)
      if (isOutputOf(operation, port) && isInMemory(graph->tensors[port.tensor]) &&
          !isInteger(graph->tensors[port.tensor].layout.type) &&
          graph->tensors[port.tensor].layout.type != DataType::Boolean)
        expect(port.tensor);
}

}  // namespace cudnncheck::reference
