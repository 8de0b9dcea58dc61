#include "interpose/precedents.h"

#include <mutex>

#include "checker/model/extent.h"
#include "checker/model/hash.h"
#include "checker/model/occupancy.h"
#include "interpose/driver.h"
#include "interpose/host_memory.h"

namespace cudnncheck {
namespace {

/// Any other value is judged by the bytes around it too, which the key leaves out.
bool hasPlainScalars(const Call& call) {
  return std::all_of(call.function->scalars.begin(), call.function->scalars.end(), [&](const Param& param) {
    const auto bits = static_cast<uint32_t>(call[param].scalar.bits);
    return scalarType(call, param) == DataType::Float &&
           (bits == std::bit_cast<uint32_t>(1.F) || (bits == 0 && param.zeroIsUsual));
  });
}

}  // namespace

uint64_t Precedents::keyOf(const Function& function, const Word* arguments, Site site, int32_t device) {
  uint64_t key = mixed(mixed(site, function.id), device);
  for (size_t index = 0; index < function.params.size(); ++index) {
    Word word = arguments[index];
    switch (function.roles[index]) {
      case Role::Opaque: continue;
      case Role::Object:
        if (word != 0 && (word = checker_.objects().fingerprint(word)) == 0) return 0;
        break;
      case Role::Scale:
        if (!isOnStack(word)) return 0;
        word = peek(word, sizeof(float));
        break;
      default: break;
    }
    key = mixed(key, word);
  }
  return key;
}

Precedents::Match Precedents::match(const Function& function, const Word* arguments, const HandleUser& user) {
  const Driver* driver = Driver::get();
  const int32_t device = driver ? driver->currentDevice() : -1;
  const uint64_t key = driver ? keyOf(function, arguments, user.site, device) : 0;
  Entry& entry = entries_[slotOf(key, capacity)];
  const std::lock_guard lock(entry.lock);
  const Precedent& known = entry.precedent;
  if (key == 0 || known.key != key) return {};
  for (const Allocation& allocation : std::span(known.allocations).first(known.allocationCount)) {
    const auto now = driver->locate(allocation.address, 0, device);
    if (!now || now->allocation != allocation.id || now->room != allocation.room || !now->reachable) return {};
  }
  if (known.mean != 0 && function.isBackward() && checker_.history().normPass(known.mean) != known.pass) return {};
  if (!tryToEnter(*known.occupancy, user)) return {};
  if (known.mean != 0 && !function.isBackward()) checker_.history().setNormPass(known.mean, known.pass);
  return {known.occupancy, known.pointers};
}

bool Precedents::describeMemory(const Call& call, Precedent& precedent) {
  for (const Param& param : call.function->deviceData) {
    const Argument& argument = call[param];
    if (!argument.used || argument.bits == 0 || argument.bytes == 0) continue;
    if (argument.memory.place != Place::Device || argument.memory.room < 0) return false;
    ++precedent.pointers;
    const auto known = std::span(precedent.allocations).first(precedent.allocationCount);
    const auto holdsIt = [&](const Allocation& allocation) {
      return allocation.id == argument.memory.allocation &&
             allocation.address + static_cast<uint64_t>(allocation.room) ==
                 argument.bits + static_cast<uint64_t>(argument.memory.room);
    };
    if (std::any_of(known.begin(), known.end(), holdsIt)) continue;
    if (known.size() == mostAllocations) return false;
    precedent.allocations[precedent.allocationCount++] = {argument.bits, argument.memory.allocation,
                                                          argument.memory.room};
  }
  return true;
}

void Precedents::add(const Call& call) {
  const auto* handle = call.get<Handle>("handle");
  Precedent precedent;
  if (!handle || !hasPlainScalars(call) || !describeMemory(call, precedent)) return;
  precedent.occupancy = handle->occupancy;
  precedent.mean = call.has("savedMean") ? call["savedMean"].bits : 0;
  if (precedent.mean != 0) {
    const auto pass = checker_.history().normPass(precedent.mean);
    if (!pass) return;
    precedent.pass = *pass;
  }
  std::array<Word, maxParams> words{};
  for (const Param& param : call.params()) words[param.index] = call[param].bits;
  precedent.key = keyOf(*call.function, words.data(), call.site, call.device);
  Entry& entry = entries_[slotOf(precedent.key, capacity)];
  const std::lock_guard lock(entry.lock);
  entry.precedent = precedent;
}

}  // namespace cudnncheck
