#include "reports/extract/statements.h"

#include <fmt/format.h>

#include "checker/model/extent.h"
#include "checker/model/graph/building.h"
#include "checker/model/graph/graph.h"
#include "reports/extract/literals.h"

namespace cudnncheck::extract {
namespace {

/// "convolution operation" becomes "convolutionOperation".
std::string identifierOf(std::string_view words) {
  std::string name;
  bool startsWord = false;
  for (const char letter : words) {
    const bool isPart = std::isalnum(static_cast<unsigned char>(letter)) != 0;
    if (isPart) name += startsWord ? static_cast<char>(std::toupper(letter)) : letter;
    startsWord = !isPart;
  }
  return name.empty() || std::isdigit(name.front()) != 0 ? "object" + name : name;
}

std::string_view allocatorOf(Place place) {
  if (place == Place::Host) return "hostBuffer";
  if (place == Place::Pinned) return "pinnedBuffer";
  return place == Place::Managed ? "managedBuffer" : "deviceBuffer";
}

/// Lists that are stored one after the other, each behind its length.
std::string overridesOf(std::span<const int64_t> values) {
  std::vector<std::string> lists;
  while (!values.empty() && values.front() >= 0 && values.front() < std::ssize(values)) {
    const auto list = values.subspan(1, static_cast<size_t>(values.front()));
    lists.push_back(fmt::format("{{{}}}", fmt::join(list, ", ")));
    values = values.subspan(1 + list.size());
  }
  return fmt::format("new std::vector<std::vector<int64_t>>{{{}}}", fmt::join(lists, ", "));
}

}  // namespace

Statements::Statements(std::span<const SlicedRef> steps, const Finding& finding)
    : steps_(steps), finding_(finding), buffers_(steps) {
  nameObjects();
}

void Statements::add(std::string_view statement) { text_ += wrappedStatement(statement); }

void Statements::addBlankLine() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

std::string Statements::unusedName(std::string_view wanted) {
  std::string name = identifierOf(wanted);
  for (int number = 2; !names_.insert(name).second; ++number) name = fmt::format("{}_{}", identifierOf(wanted), number);
  return name;
}

/// A classic object is named by its last use, which says more than its setter's `tensorDesc`.
void Statements::nameObjects() {
  for (const SlicedRef& step : steps_) {
    if (step->call.function->step == Step::Create)
      objectNames_[step->order] = unusedName(nounOf(step->call.choice<BackendKind>(arg::descriptorType)));
    if (step->blankKind) objectNames_[step->order] = unusedName("results");
  }
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step)
    for (const Param& param : (*step)->call.params()) {
      const Argument& argument = (*step)->call[param];
      const auto known = (*step)->objects.find(argument.bits);
      if (param.role != Role::NewObject && (param.role != Role::Object || known == (*step)->objects.end())) continue;
      const size_t maker = param.role == Role::NewObject ? (*step)->order : known->second.first;
      if (!objectNames_.contains(maker)) objectNames_[maker] = unusedName(param.name.text());
    }
}

std::string Statements::bufferOf(const Argument& pointer, std::string_view wantedName) {
  const Buffer& buffer = buffers_.at(pointer, wantedName);
  const auto [entry, isNew] = bufferNames_.try_emplace(&buffer);
  if (!isNew) return entry->second;
  entry->second = unusedName(buffer.wantedName);
  add(fmt::format("const Pointer {} = {}({});", entry->second,
                  &buffer == unwritten_ ? "unwrittenBuffer" : allocatorOf(buffer.place), buffer.end - buffer.begin));
  if (buffer.place == Place::Freed) freed_.push_back(entry->second);
  return entry->second;
}

std::string Statements::pointerOf(const Argument& pointer, std::string_view wantedName) {
  if (pointer.bits == 0) return "nullptr";
  if (pointer.memory.place == Place::Wild) return "Pointer{reinterpret_cast<void*>(4096)}";
  const std::string name = bufferOf(pointer, wantedName);
  const uint64_t offset = pointer.bits - buffers_.at(pointer, wantedName).begin;
  return offset == 0 ? name : fmt::format("{} + {}", name, offset);
}

std::string Statements::streamOf(uint64_t stream) {
  if (stream <= 2) return std::array{"nullptr", "cudaStreamLegacy", "cudaStreamPerThread"}.at(stream);
  const auto [entry, isNew] = streamNames_.try_emplace(stream);
  if (isNew) add(fmt::format("const cudaStream_t {} = newStream();", entry->second = unusedName("stream")));
  return entry->second;
}

std::string Statements::objectOf(const SlicedCall& step, const Argument& argument, std::string_view wantedName) {
  if (const auto known = step.objects.find(argument.bits); known != step.objects.end()) {
    const auto& [maker, place] = known->second;
    return objectNames_[maker] + (place < 0 ? "" : fmt::format("[{}]", place));
  }
  if (argument.bits == 0 || finding_.rule == "not-an-object") return pointerOf(argument, wantedName);
  if (!argument.used) return "nullptr";
  throw CannotRebuild(
      fmt::format("the trace does not show how {} of {} was created", wantedName, step.call.function->name));
}

std::string Statements::scalarOf(const Argument& argument, std::optional<DataType> type, std::string_view wantedName) {
  const uint64_t bits = argument.scalar.bits;
  const double asFloat = std::bit_cast<float>(static_cast<uint32_t>(bits));
  const auto& blamed = finding_.arguments;
  if (finding_.rule == "wrong-scalar-type" &&
      (wantedName == "value" || std::find(blamed.begin(), blamed.end(), wantedName) != blamed.end())) {
    const std::string name = unusedName(wantedName);
    add(fmt::format("// These bytes are {:g} as a float, {:g} as a double, and {} as an integer.", asFloat,
                    std::bit_cast<double>(bits), bits));
    add(fmt::format("{}uint64_t {} = {:#018x};", argument.memory.place == Place::Stack ? "" : "static ", name, bits));
    return fmt::format("Pointer{{&{}}}", name);
  }
  if (type == DataType::Double) return arrayOf("double", {literal(CType::Double, {}, bits)});
  const int64_t bytes = type ? elementBytes(*type) : 4;
  if (type.value_or(DataType::Float) == DataType::Float)
    return arrayOf("float", {literal(CType::Float, {}, std::bit_cast<uint64_t>(asFloat))});
  return arrayOf("uint64_t", {fmt::format("{:#x}", bytes >= 8 ? bits : bits & ((uint64_t{1} << (8 * bytes)) - 1))});
}

std::string Statements::attributeArrayOf(const SlicedCall& step, const Param& param) {
  const Call& call = step.call;
  const Argument& array = call[param];
  const Attribute attribute = attributeOf(call);
  if (attribute == Attribute::PlanText && call.function->step == Step::Set)
    throw CannotRebuild("its plan was loaded from a serialised form, which a trace does not keep");
  if (step.blankKind) {
    add(fmt::format("auto {} = blankDescriptors({}, {});", objectNames_[step.order],
                    literal(CType::Int32, "cudnnBackendDescriptorType_t", static_cast<uint64_t>(*step.blankKind)),
                    call.operands.size()));
    return objectNames_[step.order] + ".data()";
  }
  std::vector<std::string> elements;
  for (const Operand& operand : call.operands) elements.push_back(objectOf(step, operand, "a descriptor"));
  if (!elements.empty()) return arrayOf("void*", elements);
  if (call.function->step == Step::Get)
    return fmt::format("hostBuffer({})", std::clamp<int64_t>(array.bytes, 8, 1 << 28));
  if (attribute == Attribute::OverridingShapes || attribute == Attribute::OverridingStrides)
    return overridesOf(array.values);
  if (array.scalar.count != 0 && finding_.rule == "wrong-scalar-type" && &step == steps_.back().get())
    return scalarOf(array, std::nullopt, "value");
  if (attributeTypeOf(call) != AttributeType::Pointer)
    return arrayLiteral(elementOf(call, param), enumTypeOf(call, param), array.values);
  for (const int64_t value : array.values) {
    const Operand* operand = operandAt(steps_, static_cast<uint64_t>(value));
    if (operand && operand->tensor && operand->scalar.count != 0)
      elements.push_back(scalarOf(*operand, operand->tensor->layout.type, "value"));
    else
      elements.push_back(
          pointerOf(operand ? Argument(*operand) : Argument{.bits = static_cast<uint64_t>(value)}, "buffer"));
  }
  return arrayOf("void*", elements);
}

std::string Statements::hostArrayOf(const SlicedCall& step, const Param& param) {
  const Call& call = step.call;
  if (call.function->isBackend()) return attributeArrayOf(step, param);
  if (std::ssize(call[param].values) * sizeOf(param.element) < call[param].bytes)
    throw CannotRebuild(fmt::format("{} was too long to be recorded, or could not be read", param.name.text()));
  if (param.isCalled(arg::labels) && finding_.rule != "wrong-result")
    return arrayLiteral(param.element, {}, standInLabels(call));
  if (!param.listsSteps()) return arrayLiteral(param.element, param.enumType, call[param].values);
  std::vector<std::string> descriptors;
  for (const int64_t address : call[param].values)
    descriptors.push_back(objectOf(step, {.bits = static_cast<uint64_t>(address)}, param.name.text()));
  return arrayOf("void*", descriptors);
}

std::string Statements::argumentOf(const SlicedCall& step, const Param& param) {
  const Call& call = step.call;
  const Argument& argument = call[param];
  const std::string_view name = param.name.text();
  if (name == "algo" && !searchResults_.empty())  // timing decides, so the choice may be another now
    return fmt::format("*static_cast<{}*>({})", param.enumType, searchResults_);
  if (param.element == CType::AlgorithmResult && finding_.rule == "algorithm-chosen-elsewhere") {
    add(fmt::format("const Pointer {} = hostBuffer({});", searchResults_ = unusedName(name),
                    std::clamp<int64_t>(argument.bytes, 8, 1 << 28)));
    return searchResults_;
  }
  if (param.type != CType::Pointer) return literal(param.type, enumTypeOf(call, param), argument.bits);
  if (argument.bits == 0) return "nullptr";
  const Place place = argument.memory.place;
  if (param.isHostPointer() && !argument.memory.isPlainHost() && place != Place::Unknown)
    return pointerOf(argument, name);
  switch (param.role) {
    case Role::Stream: return streamOf(argument.bits);
    case Role::Object: {
      const std::string object = objectOf(step, argument, name);
      return argument.object && argument.object->kind() != param.object ? fmt::format("Pointer{{{}}}", object) : object;
    }
    case Role::NewObject:
      add(fmt::format("{} {};", objectTypeOf(*call.function), objectNames_[step.order]));
      return "&" + objectNames_[step.order];
    case Role::HostArray: return hostArrayOf(step, param);
    case Role::HostResult: return fmt::format("hostBuffer({})", std::clamp<int64_t>(argument.bytes, 8, 1 << 28));
    case Role::Scale:
    case Role::HostValue: return scalarOf(argument, scalarType(call, param), name);
    case Role::Opaque:
      if (!name.starts_with("weight") && param.alias != arg::weightSpace)
        throw CannotRebuild(fmt::format("a trace does not keep what {} of {} points to", name, call.function->name));
      [[fallthrough]];
    default: return pointerOf(argument, name);
  }
}

std::string Statements::callOf(const SlicedCall& step) {
  std::vector<std::string> arguments;
  for (const Param& param : step.call.params()) arguments.push_back(argumentOf(step, param));
  return fmt::format("{}({})", step.call.function->name, fmt::join(arguments, ", "));
}

}  // namespace cudnncheck::extract
