#include "reports/lone_call.h"

#include <set>

#include "checker/model/describe.h"
#include "checker/model/recipe.h"
#include "reports/trace_writer.h"

namespace cudnncheck::trace {
namespace {

CallCopy creationOf(ObjectKind kind, uint64_t address) {
  CallCopy creation(creatorOf(kind));
  creation.arguments.front() = {.bits = 1, .values = {static_cast<int64_t>(address)}};
  return creation;
}

}  // namespace

std::string ofLoneCall(const Call& call) {
  std::string text = header({});
  const auto record = [&](const Call& step) {
    appendEntry(text, step);
    appendReturn(text, step);
  };
  std::set<uint64_t> made;
  for (const Param& param : call.function->objects) {
    const Argument& argument = call[param];
    if (!argument.object || !made.insert(argument.bits).second) continue;
    std::vector<CallCopy> steps = recipeFor(*argument.object);
    if (steps.empty() && !param.isHandle()) continue;
    record(creationOf(argument.object->kind, argument.bits));
    for (CallCopy& step : steps) {
      step.arguments.front().bits = argument.bits;
      for (Argument& array : step.arguments)  // a trace has the values only of an array that lies somewhere
        if (!array.values.empty()) array = {.bits = 1, .memory = {Place::Host}, .values = array.values};
      record(step);
    }
  }
  record(call);
  return text;
}

}  // namespace cudnncheck::trace
