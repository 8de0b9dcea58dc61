// Work on one buffer from streams that nothing orders, and streams and buffers that are gone when they are needed.
#include "checker/rules/deep/deep_rules.h"

namespace cudnncheck {
namespace {

constexpr Rule streamRace{
    "stream-race",
    Severity::Error,
    "Work on two streams uses one buffer, and nothing orders them",
    "One of the two writes, and one is cuDNN or cuBLAS. The order is that of the program's own events and waits, and "
    "of "
    "the legacy default stream, so it is reported also when the timing happened to be right. Needs the option deep.",
    "CUDA programming guide: Streams; cuDNN API reference: cudnnSetStream",
    Reaction::CannotSee};

constexpr Rule streamDestroyed{"stream-destroyed",
                               Severity::Error,
                               "A handle launches work on a stream that was destroyed",
                               "The handle keeps its stream until it is given another. Needs the option deep.",
                               "CUDA runtime API: cudaStreamDestroy",
                               Reaction::CannotSee};

constexpr Rule capturedBufferFreed{"captured-buffer-freed",
                                   Severity::Error,
                                   "A CUDA graph is launched after a buffer of one of its calls was freed",
                                   "A capture records addresses, those of workspaces included, and every launch uses "
                                   "them again. Needs the option deep.",
                                   "CUDA programming guide: Creating a Graph Using Stream Capture",
                                   Reaction::CannotSee};

std::string streamName(uint64_t stream) {
  if (stream == legacyStream) return "the default stream";
  return stream % 4 == 2 ? fmt::format("the default stream of thread {}", stream >> 2)
                         : fmt::format("stream {:#x}", stream);
}

std::string actionOf(const Touch& touch) {
  if (touch.function)
    return fmt::format("{} {} {}", touch.function->name, touch.isWrite ? "writes" : "reads", touch.buffer.text());
  if (touch.parameter) return fmt::format("the kernel {} has it as parameter {}", touch.ownWork, *touch.parameter);
  return fmt::format("{} {} it", touch.ownWork, touch.isWrite ? "writes" : "reads");
}

}  // namespace

Finding reportRace(const Race& race, const SiteNamer& nameSite) {
  const bool laterIsOurs = race.later.function != nullptr;
  const Touch &own = laterIsOurs ? race.later : race.earlier, &other = laterIsOurs ? race.earlier : race.later;
  Finding finding =
      findingAt(own.site, streamRace, std::string(own.function->name),
                fmt::format("{} on {}, and nothing orders that with work on {}.", actionOf(own), streamName(own.stream),
                            streamName(other.stream)),
                "run both on one stream, or record an event after the first and make the other stream wait for it.");
  finding.arguments = {own.buffer.text()};
  finding.details = {fmt::format("There, {}, at {}; that was issued {}.", actionOf(other), nameSite(other.site),
                                 laterIsOurs ? "earlier" : "later")};
  finding.related = {{"the other work", other.site}};
  if (own.stream != legacyStream || !own.function->handle) return finding;
  const std::string_view setter = own.function->api == Api::Cublas ? "cublasSetStream" : "cudnnSetStream";
  finding.arguments.emplace_back("handle");
  finding.details.push_back(fmt::format(
      "handle is on the default stream, which does not wait for a non-blocking one: was {} forgotten?", setter));
  finding.fix =
      fmt::format("give handle {} with {}, or order the two with an event.", streamName(other.stream), setter);
  return finding;
}

void checkStreamIsAlive(const Call& call, const DeviceState& state, Findings& out) {
  const auto site = state.ordering.destroyedAt(streamOf(call));
  if (!site) return;
  const bool hasHandle = call.function->handle != nullptr;
  out.add(streamDestroyed, "{} {}, which was destroyed at {}.", hasHandle ? "handle is still on" : "The call is given",
          streamName(streamOf(call)), out.siteName(*site))
      .blame(hasHandle ? call.function->handle->name : arg::stream)
      .cause(streamOf(call))
      .relate("destroyed", *site)
      .fix("{}", hasHandle ? "give the handle another stream first, or destroy this one after the handle's last use."
                           : "pass another stream, or destroy this one after its last use.");
}

std::vector<Finding> checkGraphLaunch(const Event& launch, const DeviceState& state) {
  std::vector<Finding> findings;
  for (const CapturedBuffer& buffer : state.buffersOfGraph(launch.target)) {
    const Allocation* now = state.allocations.find(buffer.allocation.start);
    const bool isSame = now && now->serial == buffer.allocation.serial;
    if (isSame && !now->freedAt) continue;
    Finding& finding = findings.emplace_back(findingAt(
        buffer.site, capturedBufferFreed, std::string(buffer.function->name),
        fmt::format("This call was captured into a graph, which is launched after {} was freed.", buffer.argument),
        fmt::format("keep {} until the graph's last launch has finished, or capture the graph again.",
                    buffer.argument)));
    finding.arguments = {buffer.argument};
    finding.cause = buffer.allocation.serial;
    finding.related = {{"launched", launch.site}, {"allocated", buffer.allocation.allocatedAt}};
    if (isSame) finding.related.push_back({"freed", now->freedAt.value_or(0)});
  }
  return findings;
}

RuleSet streamRules() { return {{&streamRace, &streamDestroyed, &capturedBufferFreed}, {}}; }

}  // namespace cudnncheck
