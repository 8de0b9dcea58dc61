#include "interpose/precedents.h"

#include <mutex>

#include "checker/model/extent.h"
#include "checker/model/hash.h"
#include "checker/model/occupancy.h"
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
      case Role::DeviceData: word = word != 0 ? 1 : 0; break;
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

/// Stricter than the rules: each is aligned for any load, lies whole in device memory, and meets no output.
bool Precedents::areSound(std::span<const Buffer> buffers, const Word* arguments, const Driver& driver,
                          int32_t device) {
  constexpr Word widestLoad = 16;
  std::array<std::pair<Word, Word>, mostBuffers> allocations;
  for (size_t index = 0; index < buffers.size(); ++index) {
    const Word begin = arguments[buffers[index].argument], end = begin + static_cast<Word>(buffers[index].bytes);
    auto& allocation = allocations[index];
    for (size_t earlier = 0; earlier < index; ++earlier) {
      const Buffer& other = buffers[earlier];
      const bool meet =
          begin < arguments[other.argument] + static_cast<Word>(other.bytes) && arguments[other.argument] < end;
      if (meet && (other.isWritten != 0 || buffers[index].isWritten != 0)) return false;
      if (begin >= allocations[earlier].first && begin < allocations[earlier].second) allocation = allocations[earlier];
    }
    if (allocation.second == 0) {
      const auto memory = driver.locate(begin, 0, device);
      if (!memory || memory->place != Place::Device || !memory->reachable || memory->room < 0) return false;
      allocation = {begin - static_cast<Word>(memory->offset), begin + static_cast<Word>(memory->room)};
    }
    if (begin % widestLoad != 0 || end > allocation.second) return false;
  }
  return true;
}

Precedents::Match Precedents::match(const Function& function, const Word* arguments, const HandleUser& user) {
  const Driver* driver = Driver::get();
  const int32_t device = driver ? driver->currentDevice() : -1;
  const uint64_t key = driver ? keyOf(function, arguments, user.site, device) : 0;
  Entry& entry = entries_[slotOf(key, capacity)];
  const std::lock_guard lock(entry.lock);
  Precedent& known = entry.precedent;
  if (key == 0 || known.key != key ||
      !areSound(std::span(known.buffers).first(known.bufferCount), arguments, *driver, device))
    return {};
  if (known.mean != 0) {
    known.pass.scale = arguments[known.scale];
    known.pass.variance = arguments[known.variance];
    if (!function.isBackward())
      checker_.history().setNormPass(arguments[known.mean], known.pass);
    else if (checker_.history().normPass(arguments[known.mean]) != known.pass)
      return {};
  }
  return tryToEnter(*known.occupancy, user) ? Match{known.occupancy, known.bufferCount} : Match{};
}

bool Precedents::linkPasses(const Call& call, Precedent& precedent) {
  if (!call.has("savedMean") || call["savedMean"].bits == 0) return true;
  const auto pass = checker_.history().normPass(call["savedMean"].bits);
  if (!pass || pass->scale != call["scale"].bits || pass->variance != call["savedInvVariance"].bits) return false;
  precedent.pass = *pass;
  precedent.mean = call.param("savedMean").index;
  precedent.variance = call.param("savedInvVariance").index;
  precedent.scale = call.param("scale").index;
  return true;
}

void Precedents::add(const Call& call) {
  const auto* handle = call.get<Handle>("handle");
  Precedent precedent;
  if (!handle || !hasPlainScalars(call) || !linkPasses(call, precedent)) return;
  precedent.occupancy = handle->occupancy;
  for (const Param& param : call.function->deviceData) {
    const Argument& argument = call[param];
    if (!argument.used || argument.bits == 0 || argument.bytes == 0) continue;
    if (argument.bytes < 0 || argument.memory.room < argument.bytes || precedent.bufferCount == mostBuffers) return;
    precedent.buffers[precedent.bufferCount++] = {argument.bytes, param.index, param.writes() ? 1U : 0U};
  }
  std::array<Word, maxParams> words{};
  for (const Param& param : call.params()) words[param.index] = call[param].bits;
  precedent.key = keyOf(*call.function, words.data(), call.site, call.device);
  Entry& entry = entries_[slotOf(precedent.key, capacity)];
  const std::lock_guard lock(entry.lock);
  entry.precedent = precedent;
}

}  // namespace cudnncheck
