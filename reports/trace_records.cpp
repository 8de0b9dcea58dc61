#include "reports/trace_records.h"

#include <fmt/format.h>

#include "checker/model/describe.h"

namespace cudnncheck::trace {
namespace {

Place parsePlace(std::string_view name) {
  for (auto place = static_cast<int>(Place::Unknown); place <= static_cast<int>(Place::Wild); ++place)
    if (placeName(static_cast<Place>(place)) == name) return static_cast<Place>(place);
  throw std::runtime_error(fmt::format("unknown kind of memory '{}'", name));
}

std::span<const FrameworkTensor> readTensors(Record list, OwnedCall& call) {
  std::vector<FrameworkTensor> tensors;
  for (const Record given : list) {
    FrameworkTensor& tensor = tensors.emplace_back();
    tensor.layout.type = static_cast<DataType>(given.at("type").integer());
    for (const Record member : given) {
      if (member.key() == "sizes") tensor.layout.dims = Dims(member.integers());
      if (member.key() == "strides") tensor.layout.strides = Dims(member.integers());
      if (member.key() == "name") tensor.name = call.copy(member.string());
      if (member.key() == "freed") tensor.isFreed = member.flag();
    }
    if (tensor.layout.strides.size() != tensor.layout.rank())
      throw std::runtime_error("a tensor has not as many strides as sizes");
  }
  return call.copy<FrameworkTensor>(tensors);
}

void readArgument(Record value, CType type, Argument& argument, OwnedCall& call) {
  if (type == CType::Float || type == CType::Double) return void(argument.bits = std::bit_cast<uint64_t>(value.real()));
  if (!value.isObject()) return void(argument.bits = value.bits());
  Memory& memory = argument.memory;
  argument.bits = value.at("at").bits();
  memory.place = parsePlace(value.at("in").string());
  for (const Record member : value) {
    const std::string_view key = member.key();
    if (key == "reachable") memory.reachable = member.flag();
    if (key == "device") memory.device = static_cast<int32_t>(member.integer());
    if (key == "offset") memory.offset = member.integer();
    if (key == "room") memory.room = member.integer();
    if (key == "allocation") memory.allocation = member.bits();
    if (key == "declared" && member.flag()) memory.allocator = Allocator::DeclaredPool;
    if (key == "pytorch" && member.flag()) memory.allocator = Allocator::PyTorch;
    if (key == "tensors") argument.tensors = readTensors(member, call);
    if (key == "bits") argument.scalar.bits = member.bits();
    if (key == "bytes") argument.scalar.count = static_cast<uint8_t>(member.bits());
    if (key == "values") argument.values = call.copy(member.integers());
  }
}

void readArguments(Record given, OwnedCall& call) {
  Record next = given.begin();  // they are written in order
  for (const Param& param : call.params()) {
    if (next == given.end() || next.key() != param.name.text()) next = given.at(param.name.text());
    readArgument(next, param.type, call[param], call);
    ++next;
  }
}

/// The members that an entry and a return have in common.
void readShared(Record member, OwnedCall& call) {
  if (member.key() == "device") call.device = static_cast<int32_t>(member.integer());
  if (member.key() == "installation")
    call.installation = call.hold(std::make_shared<Installation>(member.tree().get<Installation>()));
}

std::vector<PlacedScan> scansIn(Record record) {
  std::vector<PlacedScan> scans;
  const auto list = record.find("scans");
  if (!list) return scans;
  for (const Record entry : *list) {
    const std::vector<int64_t> scan = entry.integers();
    if (scan.size() < 4) throw std::runtime_error("a scan has fewer than four numbers");
    scans.push_back({static_cast<size_t>(scan[0]),
                     scan[1] != 0,
                     {true, static_cast<uint64_t>(scan[2]), static_cast<uint64_t>(scan[3])}});
  }
  return scans;
}

}  // namespace

void readEntry(Record record, OwnedCall& call) {
  call.thread = static_cast<uint32_t>(record.at("thread").bits());
  call.site = record.at("from").bits();
  call.version = record.at("version").integer();
  readArguments(record.at("arguments"), call);
  for (const Record member : record) {
    const std::string_view key = member.key();
    readShared(member, call);
    if (key == "pageable") call.deviceReadsHostMemory = member.flag();
    if (key == "from_library") call.fromLibrary = member.flag();
    if (key == "capturing") call.capturing = member.flag();
    if (key == "graph") call.serialisedGraph = call.copy(member.string());
    if (key != "operands" || !call.function->isBackend()) continue;
    size_t count = 0;
    for (Record operand = member.begin(); operand != member.end(); ++operand) ++count;
    call.resizeOperands(count);
    for (size_t place = 0; const Record operand : member)
      readArgument(operand, CType::Pointer, call.operands[place++], call);
  }
}

void readScans(Record record, OwnedCall& call) {
  for (const PlacedScan& scan : scansIn(record)) call.add(scan);
}

void readReturn(Record record, OwnedCall& call) {
  call.result = record.at("result").integer();
  readScans(record, call);
  for (const Record member : record) {
    const std::string_view key = member.key();
    readShared(member, call);
    if (key == "skipped") call.skipped = member.flag();
    if (key == "reason") call.reason = call.copy(member.string());
    if (key == "earlier_fault") call.earlierFault = call.copy(member.string());
    if (key == "search") call.remedy = call.hold(std::make_shared<Remedy>(member.tree().get<Remedy>()));
    if (key != "written") continue;
    for (const Param& param : call.params())
      if (const auto values = member.find(param.name.text())) call[param].values = call.copy(values->integers());
  }
}

Event readEvent(Record record) {
  const std::string_view name = record.at("event").string();
  const auto* kind = std::find(eventNames.begin(), eventNames.end(), name);
  if (kind == eventNames.end()) throw std::runtime_error(fmt::format("the event '{}' needs a newer cudnncheck", name));
  Event event{.kind = static_cast<EventKind>(kind - eventNames.begin()), .scans = scansIn(record)};
  for (const Record member : record) {
    const std::string_view key = member.key();
    if (key == "name") event.name = member.string();
    if (key == "from") event.site = member.bits();
    if (key == "stream") event.stream = member.bits();
    if (key == "target") event.target = member.bits();
    if (key == "source") event.source = member.bits();
    if (key == "bytes") event.bytes = member.integer();
    if (key == "blocks") event.blocks = member.flag();
    if (key != "pointers") continue;
    for (const Record pointer : member)
      event.pointers.push_back({static_cast<uint32_t>(pointer.at("position").bits()), pointer.at("at").bits(),
                                pointer.at("const").flag(), pointer.at("host").flag()});
  }
  return event;
}

Process readProcess(const Json& header) {
  return {.host = header.value("host", ""),
          .pid = header.at("pid").get<uint32_t>(),
          .program = header.value("program", ""),
          .rank = std::clamp(header.value("rank", int64_t{-1}), int64_t{-1}, mostRanks),
          .worldSize = header.value("world_size", int64_t{0}),
          .job = header.value("job", "")};
}

}  // namespace cudnncheck::trace
