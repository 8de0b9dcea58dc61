// What the calls of the graph API reach through their arrays and descriptors.
#include "calling/engine_notes.h"
#include "checker/model/graph/building.h"
#include "checker/model/graph/execution.h"
#include "checker/model/graph/serialised.h"
#include "interpose/facts/facts.h"
#include "interpose/facts/locate.h"
#include "interpose/hooks/last_error.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {
namespace {

constexpr int64_t wordBytes = 8;

/// The words between the begin and the end of a std::vector; none if it cannot be one.
std::vector<int64_t> wordsOfVector(uint64_t address) {
  constexpr uint64_t longest = 65536;
  if (readableBytes(address, 2 * wordBytes) != 2 * wordBytes) return {};
  const uint64_t begin = peek(address, wordBytes), bytes = peek(address + wordBytes, wordBytes) - begin;
  if (bytes > longest || readableBytes(begin, static_cast<int64_t>(bytes)) != static_cast<int64_t>(bytes)) return {};
  std::vector<int64_t> words(bytes / wordBytes);
  readElements(begin, CType::Int64, words);
  return words;
}

/// cuDNN takes overrides as the address of a std::vector<std::vector<int64_t>>. Each list is put behind its length.
std::vector<int64_t> readOverrides(uint64_t address) {
  constexpr size_t wordsInVector = 3;
  std::vector<int64_t> values;
  const size_t lists = wordsOfVector(address).size() / wordsInVector;
  for (size_t index = 0; index < lists; ++index) {
    const auto list = wordsOfVector(peek(address, wordBytes) + index * wordsInVector * wordBytes);
    values.push_back(std::ssize(list));
    values.insert(values.end(), list.begin(), list.end());
  }
  return values;
}

void locateOperands(OwnedCall& call, const Driver& driver) {
  DeviceLocator locator(driver, call.device);
  for (Operand& operand : call.operands) {
    if (operand.bits == 0 || !operand.used) continue;
    if (operand.isByValue) {
      readScalar(operand);
      continue;
    }
    const bool mayBeByValue = !operand.tensor && !isWorkspace(call, operand);
    locator.locateBuffer(operand, mayBeByValue ? 0 : operand.bytes, call);
    // Memory that a node of a CUDA graph allocates does not exist until the graph runs.
    if (operand.memory.place == Place::Freed && call.has(arg::graph)) operand.memory = {}, operand.tensors = {};
  }
  if (const Handle* handle = hasStandInPointers(call) ? call.get<Handle>(arg::handle) : nullptr)
    call.capturing = driver.mayBeCapturing(handle->stream);
}

/// Tensor cores have no other way to multiply floats.
bool usesTf32(const Call& finalization, Binding& library) {
  const auto isFloatFactor = [](const GraphTensor& tensor) {
    return tensor.isGathered && tensor.layout.type == DataType::Float && !tensor.isVirtual;
  };
  if (!finalization.graph || std::ranges::none_of(finalization.graph->tensors, isFloatFactor)) return false;
  const HeldLastError held(library);
  const EngineNotes notes = readEngineNotes(finalization[arg::descriptor].bits, library);
  return notes.index >= 0 && notes.usesTensorCores && !notes.convertsInputs;
}

}  // namespace

void readAttributeArray(OwnedCall& call, Argument& array) {
  const auto type = call.choice<AttributeType>(arg::attributeType);
  const auto attribute = call.choice<Attribute>(arg::attributeName);
  if (type == AttributeType::Char && array.bytes > 0) [[unlikely]] {
    const std::string_view text(fromWord<const char*>(array.bits),
                                static_cast<size_t>(locateHostData(array, array.bytes)));
    if (attribute == Attribute::PlanText) call.serialisedGraph = call.copy(graphTextOf(text));
  } else if (array.bytes > 0 && (attribute == Attribute::OverridingShapes || attribute == Attribute::OverridingStrides))
      [[unlikely]] {
    locateHostData(array, 1);
    array.values = call.copy(readOverrides(array.bits));
  } else {
    readArray(array, elementOf(type), call);
    if (array.values.size() == 1 && (type == AttributeType::Float || type == AttributeType::Double)) readScalar(array);
  }
}

void gatherOperandFacts(OwnedCall& call, const Driver* driver) {
  if (call.function->step == Step::Run) return driver ? locateOperands(call, *driver) : void();
  for (Operand& operand : call.operands) {
    if (operand.bits == 0) continue;
    if (!operand.object) locateHostData(operand, 1);
    if (call.function->step == Step::Get) break;  // the rest of the array may be unused
  }
}

void gatherGraphResults(OwnedCall& call, Binding& library) {
  const Backend* target = targetOf(call);
  if (call.function->step == Step::Get && attributeOf(call) == Attribute::HeuristicsResults &&
      call[arg::elementCount].holdsOnly(0))
    call.reason = call.copy(holdLastError(library));
  if (call.function->step != Step::Finalize || !target || target->kind != BackendKind::Plan) return;
  int64_t count = 0, bytes = 0;
  const HeldLastError held(library);
  const Driver* driver = Driver::get();
  Argument& plan = call[call.param(arg::descriptor)];
  if (library.call("cudnnBackendGetAttribute", plan.bits, Attribute::PlanWorkspaceSize, AttributeType::Int64, 1, &count,
                   &bytes) == 0)
    plan.values = call.copy(
        {bytes, usesTf32(call, library) ? 1 : 0, driver && call.graph ? driver->capabilityOf(call.graph->device) : 0});
}

}  // namespace cudnncheck
