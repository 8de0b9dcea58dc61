#include "interpose/verify/configurations.h"

#include "calling/engine_notes.h"
#include "checker/model/graph/building.h"
#include "checker/model/scalar.h"
#include "interpose/frameworks/pytorch_tensors.h"
#include "interpose/hooks/last_error.h"
#include "interpose/verify/lt_matmul.h"

namespace cudnncheck::verify {
namespace {

constexpr size_t mostConfigurations = 2048, mostPlans = 65536;

uint32_t inputsToKeep(const BoundCall& bound) {
  const auto& roles = bound.configuration->reference.buffers;
  uint32_t inputs = 0;
  for (size_t input = 0; input < roles.size(); ++input)
    for (size_t output = 0; output < roles.size(); ++output) {
      const reference::Buffer &read = bound.buffers[input], &written = bound.buffers[output];
      if (roles[input].isOwn) inputs |= 1U << input;
      if (!read.isOutput && written.isOutput && overlaps(bound, input, written.address, bytesOf(bound, output)))
        inputs |= 1U << input;
    }
  return inputs;
}

/// A kernel of ours must never fault, so it gets only memory that is known to be there.
BoundCall withBuffers(const Call& call, std::shared_ptr<Configuration> configuration, uint64_t stream) {
  const reference::Reference& reference = configuration->reference;
  BoundCall bound{.configuration = std::move(configuration), .site = call.site, .stream = stream};
  bound.buffers.reserve(reference.buffers.size());
  for (const reference::BufferRole& role : reference.buffers) {
    const Argument& argument = argumentAt(call, role.place);
    const Memory& memory = argument.memory;
    reference::Buffer& buffer = bound.buffers.emplace_back(role.buffer);
    if (role.isOwn) continue;
    buffer.address = argument.bits;
    const int64_t size = elementBytes(role.layout.type);
    // Memory that is mapped by hand, as JAX's is, has a known room only where that is too little.
    const int64_t room = std::max<int64_t>(memory.room >= 0 ? memory.room : argument.bytes, 0);
    if (buffer.span == 0) buffer.span = room / size;
    const bool isOnDevice =
        memory.place == Place::Device || memory.place == Place::Managed || memory.place == Place::Pinned;
    if (!isOnDevice || !memory.reachable || room < buffer.span * size ||
        argument.bits % static_cast<uint64_t>(size) != 0)
      bound.whySkipped = "a buffer is not known to be whole and on its GPU";
    bound.isOfPyTorch |= memory.isPyTorchs();
  }
  for (size_t place = 0; const reference::ScalarRole& role : reference.scalars) {
    const auto value = valueAs(role.type, argumentAt(call, role.place).scalar);
    if (!value) bound.whySkipped = "a scalar of it cannot be read";
    bound.scalars[place++] = value.value_or(0);
  }
  if (std::none_of(bound.buffers.begin(), bound.buffers.end(), [](const auto& buffer) { return buffer.isOutput; }))
    bound.whySkipped = "it has no output of a known shape and a covered type";
  bound.isOfPyTorch = bound.isOfPyTorch && callerAt(call.site) == Caller::Framework;  // and not of an extension
  bound.toKeep = inputsToKeep(bound);
  return bound;
}

}  // namespace

template <class Make>
std::shared_ptr<Configuration> Configurations::find(uint64_t key, const Call& call, const Make& make) {
  std::unique_lock lock(mutex_);
  if (const auto known = configurations_.find(key); known != configurations_.end()) return known->second;
  lock.unlock();
  auto made = std::make_shared<Configuration>(make());
  made->function = call.function;
  made->version = call.version;
  lock.lock();
  made->number = ++made_;
  if (configurations_.size() == mostConfigurations) configurations_.clear();
  return configurations_.try_emplace(key, std::move(made)).first->second;
}

std::shared_ptr<Configuration> Configurations::configurationOf(const CheckedCall& checked) {
  const Call& call = checked.call;
  Verdict& verdict = *checked.progress.verdict;
  const uint64_t plan = verdict.runsPlan ? call.arguments[1].object->serial : 0;
  uint64_t key = mixed(mixed(verdict.configuration, plan), reference::zeroScalarsOf(call));
  key = mixed(key, call.dropout != nullptr);
  for (const Operand& operand : call.operands)
    key = mixed(mixed(mixed(key, operand.uid), operand.bytes), operand.bits != 0);
  return find(key, call, [&] {
    std::unique_lock lock(mutex_);
    const EngineNotes notes = notes_.contains(plan) ? notes_.at(plan) : EngineNotes{};
    lock.unlock();
    return Configuration{.reference = reference::referenceFor(call, notes),
                         .fingerprint = verdict.configuration,
                         .engine = notes.index,
                         .verdict = verdict.shared_from_this()};
  });
}

BoundCall Configurations::bindLtMatmul(const Call& call, const Target& target) {
  const std::optional<LtCall> read = readLtMatmul(call, target);
  if (!read) return {.whySkipped = "its descriptors cannot be read"};
  const auto make = [&] {
    return Configuration{.reference = reference::referenceFor(read->call, read->matmul), .fingerprint = read->key};
  };
  return withBuffers(read->call, find(read->key, call, make), call[arg::stream].bits);
}

std::shared_ptr<const BoundCall> Configurations::bind(const CheckedCall& checked, const Target& target) {
  const Call& call = checked.call;
  const Function& function = *call.function;
  if (function.isLtMatmul()) return std::make_shared<BoundCall>(bindLtMatmul(call, target));
  if (!function.launchesWork() || function.purpose == Purpose::Search || call.has(arg::graph)) return nullptr;
  const std::optional<uint64_t> stream = call.stream();
  auto bound = std::make_shared<BoundCall>();
  if (checked.progress.drewError)
    bound->whySkipped = "its arguments drew an error";
  else if (!stream || (function.step == Step::Run && !call.graph))
    bound->whySkipped = "its handle or its plan is not known";
  else
    *bound = withBuffers(call, configurationOf(checked), *stream);
  bound->drewFinding = std::any_of(checked.findings.begin(), checked.findings.end(), std::mem_fn(&Finding::isSerious));
  return bound;
}

void Configurations::noteResult(const Call& call, Binding& library) {
  const Backend* target = call.function->step == Step::Finalize && !call.failed() ? targetOf(call) : nullptr;
  if (!target || target->kind != BackendKind::Plan) return;
  const Argument& plan = call[arg::descriptor];
  const HeldLastError held(library);
  const EngineNotes notes = readEngineNotes(plan.bits, library);
  const std::lock_guard lock(mutex_);
  if (notes_.size() == mostPlans) notes_.clear();
  notes_[plan.object->serial] = notes;
}

}  // namespace cudnncheck::verify
