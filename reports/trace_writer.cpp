#include "reports/trace_writer.h"

#include <fmt/format.h>

#include <cmath>

#include "checker/model/describe.h"
#include "reports/append.h"
#include "reports/json_values.h"

namespace cudnncheck::trace {
namespace {

std::string line(const Json& record) { return dump(record) + "\n"; }

// Calls are nearly all of a trace and hold only numbers and our own names, so they are formatted directly.
void appendList(Appender& add, std::span<const int64_t> values) {
  for (const int64_t& value : values) add(&value == values.data() ? '[' : ',', value);
  add(']');
}

void appendTensors(Appender& add, std::span<const FrameworkTensor> tensors) {
  for (const FrameworkTensor& tensor : tensors) {
    add(&tensor == tensors.data() ? R"(,"tensors":[)" : ",", R"({"type":)", static_cast<int>(tensor.layout.type));
    if (tensor.layout.rank() != 0) {
      appendList(add(R"(,"sizes":)"), tensor.layout.dims);
      appendList(add(R"(,"strides":)"), tensor.layout.strides);
    }
    if (!tensor.name.empty()) add(R"(,"name":)", dump(tensor.name));
    add(tensor.isFreed ? R"(,"freed":true})" : "}");
  }
  if (!tensors.empty()) add(']');
}

void appendPointer(Appender& add, const Argument& argument) {
  const Memory& memory = argument.memory;
  if (memory.place == Place::Unknown && memory.device < 0) return void(add(argument.bits));
  add(R"({"at":)", argument.bits, R"(,"in":")", placeName(memory.place), '"');
  if (memory.device >= 0) add(R"(,"device":)", memory.device);
  if (!memory.reachable) add(R"(,"reachable":false)");
  if (memory.offset != 0) add(R"(,"offset":)", memory.offset);
  if (memory.room >= 0) add(R"(,"room":)", memory.room);
  if (memory.allocation != 0) add(R"(,"allocation":)", memory.allocation);
  if (memory.allocator == Allocator::DeclaredPool) add(R"(,"declared":true)");
  if (memory.allocator == Allocator::PyTorch) add(R"(,"pytorch":true)");
  appendTensors(add, argument.tensors);
  if (argument.scalar.count != 0) add(R"(,"bits":)", argument.scalar.bits, R"(,"bytes":)", int{argument.scalar.count});
  if (!argument.values.empty()) appendList(add(R"(,"values":)"), argument.values);
  add('}');
}

void appendValue(Appender& add, const Param& param, const Argument& argument) {
  switch (param.type) {
    case CType::Pointer: return appendPointer(add, argument);
    case CType::UInt64: return void(add(argument.bits));
    case CType::Float:
    case CType::Double: {
      const std::string_view quote = std::isfinite(argument.real()) ? "" : "\"";
      return void(add(quote, fmt::to_string(argument.real()), quote));
    }
    default: return void(add(argument.integer()));
  }
}

void appendScans(Appender& add, std::span<const PlacedScan> scans) {
  for (const PlacedScan& scan : scans)
    add(&scan == scans.data() ? R"(,"scans":[[)" : ",[", scan.place, scan.isAfter ? ",1," : ",0,", scan.found.checksum,
        ',', scan.found.nonFinite, ']');
  if (!scans.empty()) add(']');
}

void appendScans(Appender& add, const Call& call) {
  std::vector<PlacedScan> scans;
  for (size_t place = 0; place < placeCountOf(call); ++place) {
    const Argument& buffer = argumentAt(call, place);
    if (buffer.before().isKnown) scans.push_back({place, false, buffer.before()});
    if (buffer.after().isKnown) scans.push_back({place, true, buffer.after()});
  }
  appendScans(add, scans);
}

void appendOperands(Appender& add, std::span<const Operand> operands) {
  if (std::all_of(operands.begin(), operands.end(), [](const Operand& o) { return o.memory.place == Place::Unknown; }))
    return;
  for (const Operand& operand : operands) {
    add(&operand == operands.data() ? R"(,"operands":[)" : ",");
    appendPointer(add, operand);
  }
  add(']');
}

}  // namespace

std::string fileStemOf(const Process& process) {
  std::string host = process.host;
  std::replace(host.begin(), host.end(), '/', '_');
  return fmt::format("{}{}-{}", host, process.rank < 0 ? "" : fmt::format("-rank{}", process.rank), process.pid);
}

std::string header(const Process& process, const Finding* saved) {
  Json record{
      {"cudnncheck_trace", formatVersion}, {"pid", process.pid}, {"program", process.program}, {"host", process.host}};
  if (process.rank >= 0) record.update({{"rank", process.rank}, {"world_size", process.worldSize}});
  if (!saved && !process.job.empty()) record["job"] = process.job;
  if (saved) record["saved"] = {{"call", saved->call}, {"site", saved->site}, {"finding", wholeFindingJson(*saved)}};
  return line(record);
}

std::string environment(std::string_view fact) { return line({{"environment", fact}}); }
std::string library(const Library& library) { return line({{"library", library}}); }
std::string caveat(std::string_view caveat) { return line({{"caveat", caveat}}); }
std::string loss(std::string_view loss) { return line({{"loss", loss}}); }
std::string observation(const Observation& seen) { return line({{"observed", seen}}); }
std::string coverage(const Coverage& covered) { return line({{"verified", covered}}); }
std::string profile(const Profile& profile) { return line({{"profile", wholeProfileJson(profile)}}); }
std::string through(Site path) { return fmt::format("{{\"through\":{}}}\n", path); }
std::string site(Site site, const Stack& frames) { return line({{"site", site}, {"frames", frames}}); }
std::string stack(const Call& call, const Stack& frames) { return line({{"stack", call.number}, {"frames", frames}}); }

std::string end(int exitStatus, std::span<const PlanSearch> failed) {
  Json record{{"end", true}, {"status", exitStatus}};
  for (const PlanSearch& search : failed)
    if (search.remedy) record["searches"].push_back({{"call", search.lastAttempt->number}, {"search", *search.remedy}});
  return line(record);
}

std::string event(const Event& event) {
  std::string text;
  append(text, R"({"event":")", eventNames.at(static_cast<size_t>(event.kind)), '"');
  if (!event.name.empty()) append(text, R"(,"name":)", dump(event.name));
  for (const auto& [key, value] : {std::pair{"from", event.site},
                                   {"stream", event.stream},
                                   {"target", event.target},
                                   {"source", event.source},
                                   {"bytes", static_cast<uint64_t>(event.bytes)}})
    if (value != 0) append(text, ",\"", key, "\":", value);
  if (event.blocks) text += R"(,"blocks":true)";
  {
    Appender add(text);
    appendScans(add, event.scans);
  }
  for (const KernelPointer& pointer : event.pointers)
    text += fmt::format(R"({}{{"position":{},"at":{},"const":{},"host":{}}})",
                        &pointer == event.pointers.data() ? R"(,"pointers":[)" : ",", pointer.position, pointer.address,
                        pointer.isConst, pointer.isOutOfReach);
  return text + (event.pointers.empty() ? "}\n" : "]}\n");
}

void appendEntry(std::string& text, const Call& call) {
  Appender add(text);
  add(R"({"call":)", call.number, R"(,"function":")", call.function->name, R"(","thread":)", call.thread, R"(,"from":)",
      call.site, R"(,"version":)", call.version);
  if (call.device >= 0) add(R"(,"device":)", call.device);
  if (call.deviceReadsHostMemory) add(R"(,"pageable":true)");
  if (call.fromLibrary) add(R"(,"from_library":true)");
  if (call.capturing) add(R"(,"capturing":true)");
  if (!call.serialisedGraph.empty()) add(R"(,"graph":)", dump(call.serialisedGraph));
  if (call.installation) add(R"(,"installation":)", dump(*call.installation));
  appendOperands(add, call.operands);
  appendScans(add, call);
  add(R"(,"arguments":{)");
  for (const Param& param : call.params()) {
    add(param.index == 0 ? "\"" : ",\"", param.name.text(), "\":");
    appendValue(add, param, call[param]);
  }
  add("}}\n");
}

void appendReturn(std::string& text, const Call& call) {
  Appender add(text);
  add(R"({"return":)", call.number, R"(,"result":)", call.result);
  if (call.skipped) add(R"(,"skipped":true)");
  if (!call.reason.empty()) add(R"(,"reason":)", dump(call.reason));
  if (!call.earlierFault.empty()) add(R"(,"earlier_fault":)", dump(call.earlierFault));
  if (call.installation && call.failed()) add(R"(,"installation":)", dump(*call.installation));
  if (call.remedy) add(R"(,"search":)", dump(*call.remedy));
  if (call.function->createsHandle && call.device >= 0) add(R"(,"device":)", call.device);
  appendScans(add, call);
  bool hasWritten = false;
  for (const Param& param : call.params()) {
    if (call[param].values.empty() || param.role == Role::HostArray) continue;
    add(std::exchange(hasWritten, true) ? ",\"" : R"(,"written":{")", param.name.text(), "\":");
    appendList(add, call[param].values);
  }
  add(hasWritten ? "}}\n" : "}\n");
}

}  // namespace cudnncheck::trace
