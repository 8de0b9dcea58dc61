#include "interpose/verify/wrong_call.h"

#include <cstring>

#include "checker/deep/uses.h"
#include "interpose/device/device_calls.h"
#include "interpose/verify/second_run.h"
#include "reference/dependencies.h"

namespace cudnncheck::verify {
namespace {

constexpr uint64_t mostSavedBytes = uint64_t{1} << 30;

struct Source {
  const Argument* argument;
  uint64_t address, bytes;      // where it is now
  std::optional<size_t> place;  // among the buffers of the reference
};

/// The inputs of the reference, and what only the library reads, such as a seed or a reserve space.
std::vector<Source> sourcesOf(const Call& call, const Job& job) {
  std::vector<Source> sources;
  for (size_t place = 0; const reference::BufferRole& role : job.bound->configuration->reference.buffers) {
    if (!role.isOwn && !role.buffer.isOutput)
      sources.push_back(
          {&argumentAt(call, role.place), Workplace::addressOfInput(job, place), bytesOf(*job.bound, place), place});
    ++place;
  }
  for (const BufferUse& use : usesOf(call)) {
    const Memory& memory = use.argument->memory;
    const bool isWhole = memory.reachable && use.bytes() > 0 && (memory.room < 0 || memory.room >= use.bytes());
    if (use.isRead && isWhole && std::ranges::count(sources, use.argument, &Source::argument) == 0)
      sources.push_back({use.argument, use.address(), static_cast<uint64_t>(use.bytes()), std::nullopt});
  }
  return sources;
}

std::string_view whyNotKept(const Job& job, std::span<const Source> sources, size_t output) {
  const reference::Reference& reference = job.bound->configuration->reference;
  if (job.bound->configuration->function->isLtMatmul()) return "cuBLASLt's descriptors are not recorded";
  if (std::ranges::any_of(reference.buffers, [](const auto& role) { return role.buffer.span == 0; }))
    return "one of its buffers has no known size, as a ragged tensor has none";
  if (isInteger(reference.buffers[output].layout.type) ||
      std::ranges::find(reference.compiled->program.checks, output, &reference::Check::buffer)->isLowerBound)
    return "only a bound is known for its wrong output";
  if (job.lostInputs() != 0) return "it has overwritten an input that was too large to keep";
  uint64_t bytes = 0;
  for (const Source& source : sources) bytes += source.bytes;
  return bytes > mostSavedBytes ? "its inputs have more than 1 GiB" : "";
}

bool download(std::span<const Source> sources, CUstream stream, std::vector<SavedInput>& inputs) {
  const BesideCaptures besideCaptures;
  for (const Source& source : sources) {
    SavedInput& input = inputs.emplace_back(SavedInput{source.argument->bits, std::string(source.bytes, '\0')});
    if (!DeviceCalls::get().download(input.bytes.data(), source.address, source.bytes, stream)) return false;
  }
  return true;
}

/// With zeros wherever the element does not depend on them. Integers stay whole, since they steer the kernel.
std::optional<std::vector<SavedInput>> cutDown(const WrongCall& whole, std::span<const Source> sources, const Job& job,
                                               size_t output) {
  const reference::Reference& reference = job.bound->configuration->reference;
  std::vector<reference::Buffer> onHost(reference.buffers.size());
  for (size_t input = 0; input < sources.size(); ++input)
    if (const auto place = sources[input].place) {
      onHost[*place] = job.bound->buffers[*place];
      onHost[*place].address = toWord(whole.inputs[input].bytes.data());
    }
  const auto read = reference::dependenciesOf(reference, onHost, job.bound->scalars, output, whole.element);
  if (!read) return std::nullopt;

  std::vector<SavedInput> inputs = whole.inputs;
  for (size_t input = 0; input < sources.size(); ++input) {
    const auto place = sources[input].place;
    if (!place || isInteger(reference.buffers[*place].layout.type)) continue;
    const auto size = static_cast<size_t>(elementBytes(reference.buffers[*place].layout.type));
    for (size_t element = 0; const bool isRead : (*read)[*place]) {
      if (!isRead) std::memset(&inputs[input].bytes[element * size], 0, size);
      ++element;
    }
  }
  return inputs;
}

}  // namespace

WrongCall keepWrongCall(const Call& call, Binding& library, const Job& job, const Observation& seen) {
  const ObservedTensor& wrong = *seen.wrongOutput();
  const auto output = static_cast<size_t>(&wrong - seen.tensors.data());
  const std::vector<Source> sources = sourcesOf(call, job);
  WrongCall kept{.call = OwnedCall(call), .whyNoInputs = whyNotKept(job, sources, output)};
  if (kept.whyNoInputs.empty() && !download(sources, fromWord<CUstream>(job.bound->stream), kept.inputs))
    kept.whyNoInputs = "its inputs could not be copied";
  if (!kept.whyNoInputs.empty()) return kept;

  kept.element = wrong.worst.value_or(Recomputed{});
  kept.output = job.bound->buffers[output].address;
  kept.offset = job.bound->configuration->reference.buffers[output].byteOffsetOf(kept.element.index);
  kept.type = wrong.type;
  // Only a fault that comes again can show that it has survived the cut.
  if (!seen.secondRun || !kept.element.isLike(seen.secondRun->value)) return kept;
  std::optional<std::vector<SavedInput>> inputs = cutDown(kept, sources, job, output);
  if (!inputs) return kept;
  std::vector<Replacement> replacements;
  for (size_t input = 0; input < sources.size(); ++input)
    replacements.push_back({sources[input].argument, (*inputs)[input].bytes});
  kept.isCutDown = isWrongAgainWith(replacements, call, library, job, seen);
  if (kept.isCutDown) kept.inputs = std::move(*inputs);
  return kept;
}

}  // namespace cudnncheck::verify
