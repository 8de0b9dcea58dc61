#include "reports/call_log.h"

#include <fmt/format.h>

#include "reports/text.h"
#include "reports/weight_map.h"

namespace cudnncheck {
namespace {

bool isResult(const Param& param) {
  return param.role == Role::HostResult || param.role == Role::NewObject ||
         (param.role == Role::Object && param.use == ObjectUse::Fill);
}

std::string outcomeText(const Call& call) {
  if (call.skipped) return "skipped by cudnncheck";
  if (call.function->result == CType::UInt64) return std::to_string(call.result);
  if (call.function->result != CType::Int32) return "done";
  return call.reason.empty() ? call.statusName() : fmt::format("{} ({})", call.statusName(), printable(call.reason));
}

}  // namespace

std::string logEntry(const Call& call, int64_t process, const SiteNamer& nameSite) {
  std::string text = fmt::format("[{}:{}] {} at {}, thread {}\n", process, call.number, call.function->name,
                                 printable(nameSite(call.site)), call.thread);
  for (const Param& param : call.params()) {
    const Argument& argument = call[param];
    if (isResult(param) && param.role != Role::Object && argument.bits != 0) continue;
    const std::string address = argument.object && !param.listsSteps() ? fmt::format("{:#x}, ", argument.bits) : "";
    text +=
        fmt::format("    {} = {}{}{}\n", param.name.text, address, printable(describeArgument(call, param, nameSite)),
                    argument.used || argument.bits == 0 ? "" : " (ignored)");
  }
  return text;
}

std::string logReturn(const Call& call, int64_t process) {
  std::string text = fmt::format("[{}:{}] -> {}", process, call.number, outcomeText(call));
  for (const Param& param : call.params())
    if (isResult(param) && !call[param].values.empty())
      text += fmt::format("; {} = {}", param.name.text, describeResult(call, param));
  for (const Param& size : call.params())
    if (size.query && !call[size].values.empty())
      text += fmt::format("; {} needs {}", size.name.text, call[size].values.front());
  return text + "\n";
}

std::string logWeights(const WeightMap& map) { return weightMapText(map, "    "); }

}  // namespace cudnncheck
