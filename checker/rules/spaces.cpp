// Workspaces, reserve spaces and dropout states, against what earlier calls said of them.
#include "checker/history.h"
#include "checker/model/extent.h"
#include "checker/model/rnn.h"
#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule spaceTooSmall{
    "space-too-small", Severity::Error, "A workspace, reserve space or weight space is smaller than cuDNN needs",
    "cuDNN refused the call, and its size query, asked again with the call's own arguments, wants more. A size holds "
    "only for the descriptors, algorithm and mode that it was queried with. It can grow when the batch shrinks.",
    "cuDNN API reference: the Get...Size functions"};

constexpr Rule statesFreed{
    "dropout-states-freed",
    Severity::Error,
    "The states of a dropout descriptor have been freed",
    "The descriptor keeps only the address of its generator states, and every forward pass reads and writes them, "
    "also that of an RNN or an attention which refers to the descriptor.",
    "cuDNN API reference: cudnnSetDropoutDescriptor",
    Reaction::CannotSee};

/// A plain normalization falls back to a kernel that needs no space.
bool canDoWithout(const Call& call) { return call.has(arg::ops) && call.choice<FusedOps>(arg::ops) == FusedOps::None; }

bool sharesDescriptor(const Call& query, const Call& call) {
  return std::ranges::any_of(query.params(), [&](const Param& param) {
    const Param* same = call.function->counterpart(param);
    return same && !param.isHandle() && query[param].object && call[*same].object &&
           query[param].object->serial == call[*same].object->serial;
  });
}

void sayWhereItCameFrom(const Call& call, const OtherCalls& others, const Param& size, Findings& out) {
  const int64_t given = call[size].size(), needed = call[size].values.front();
  if (const PastCall query = others.history.queryThatGave(size, given)) {
    const std::vector<std::string> changes = differences(*query, call);
    // A shared workspace may have been sized for another layer, or that layer's answer may be equal by chance.
    if (!changes.empty())
      out.detail("{} is what {} gave at {}{}", given, query->function->name, out.siteName(query->site),
                 sharesDescriptor(*query, call) ? ". Since then:" : ", for other descriptors. If it came from there:");
    for (const std::string& change : changes) out.detail("  {}", change);
  } else if (needed == times(given, 2) || needed == times(given, 4) || needed == times(given, 8)) {
    out.detail("That is {} times as much: was it counted in elements, not bytes?", needed / given);
  }
  if (const auto rnn = size.name == arg::weightSpaceSize ? rnnOf(call) : std::nullopt)
    out.detail("The weights are {} elements: {}", weightElements(*rnn), mapWeights(*rnn).formula);
}

void checkSpaces(const Call& call, const OtherCalls& others, Findings& out) {
  for (const Param& size : call.params()) {
    if (!size.query || call[size].values.empty() || call[size].size() >= call[size].values.front() ||
        canDoWithout(call))
      continue;
    const Param* space = spaceSizedBy(*call.function, size);
    if (space && space->presence == Presence::Optional && call[*space].bits == 0) continue;
    const int64_t needed = call[size].values.front();
    out.add(spaceTooSmall, "{} is {}, but this call needs {}.", size, call[size].size(), needed).blame(size);
    if (space) out.blame(*space).drawBounds(std::string(space->name.text()), needed, call[size].size());
    sayWhereItCameFrom(call, others, size, out);
    out.fix("pass {}; {} gives the size, for the descriptors as they are now.", counted(needed, "byte"),
            size.query->name);
  }
}

void checkDropoutStates(const Call& call, Findings& out) {
  const auto* dropout = call.dropout ? call.dropout->get<Dropout>() : nullptr;
  if (!dropout) return;
  const Param& owner = call.params()[1];
  const Memory& states = call[owner].memory;
  const bool replaced = states.replaces(dropout->allocation);
  if (!states.isDead() && !replaced) return;
  out.add(statesFreed, "The dropout states at {:#x} were freed{}.", dropout->states,
          replaced ? ", and something else has been allocated there" : "")
      .blame(owner)
      .cause(dropout->states)
      .detail("The dropout descriptor was set at {}.", out.siteName(call.dropout->changedAt))
      .fix("keep the states allocated for as long as the dropout descriptor is in use.");
}

void checkDropoutHasStates(const Settings& call, Findings& out) {
  const auto* dropout = call.get<Dropout>(arg::dropoutDesc);
  if (!dropout || dropout->states != 0) return;
  out.add(spaceTooSmall, "dropoutDesc was never given states.")
      .blame(arg::dropoutDesc)
      .show(arg::dropoutDesc)
      .fix("set it with a buffer of the size that cudnnDropoutGetStatesSize gives.");
}

}  // namespace

RuleSet spaceRules() {
  return {{&spaceTooSmall, &statesFreed},
          {{Stage::Before, checkDropoutStates, drawsRandomNumbers},
           {Stage::Refused, checkDropoutHasStates, isPassOf<Family::Dropout, Pass::Forward>},
           {Stage::Refused, checkSpaces}}};
}

}  // namespace cudnncheck
