#include "interpose/repeats/call_key.h"

#include "checker/model/extent.h"

namespace cudnncheck {

KeyLayout::KeyLayout(const Function& function)
    : argumentCount(static_cast<uint8_t>(function.params.size())),
      step(function.step),
      isBlas(function.api == Api::Cublas),
      launchesWork(function.launchesWork()),
      asksAboutNetwork(function.runsNetwork),
      startsWithHandle(!function.params.empty() && function.params.front().isHandle()) {
  // The passes of these are linked by which descriptors they are given, and by those that these refer to.
  const bool followsObjects = function.launchesWork() &&
                              (function.runsNetwork || function.has(arg::dropoutDesc) || function.has(arg::attnDesc));
  isUsable = !followsObjects && !function.createsHandle && !function.isLtMatmul() && function.step != Step::Get &&
             (!function.runsNetwork || function.param(arg::rnnDesc).index == 1);
  for (const Param& param : function.params) {
    const uint64_t bit = uint64_t{1} << param.index;
    if (param.role == Role::Object) {
      objects |= bit;
    } else if (param.role == Role::HostArray) {
      const bool hasThatLength =
          function.countedArrays.has(param) && (arrays == 0 || param.extentIndex == static_cast<int8_t>(arrayLength));
      isUsable &= hasThatLength && !param.listsSteps();
      arrayLength = static_cast<uint8_t>(param.extentIndex);
      arrays |= bit;
    } else if (function.results.has(param)) {
      isUsable &= param.extentIndex < 0 && param.element != CType::Void && param.element != CType::AlgorithmResult;
      hostPointers |= bit;
      if (param.role == Role::HostResult) answers |= bit;
      if (sizeOf(param.element) == 4) narrowAnswers |= bit;
    } else {
      isUsable &= !function.objects.has(param);
      words |= bit;
      if (function.scalars.has(param)) scalars |= bit;
    }
  }
  hostPointers |= arrays;
}

bool CallKey::addValueOperand(Word address, bool isFloat, uint64_t& hash) {
  constexpr int64_t bytes = sizeof(double);
  const uint64_t room = roomOnStack(address);
  if (room < bytes && readableBytes(address, bytes) != bytes) return false;
  const uint64_t bits = peek(address, bytes);
  hash = mixed(mixed(hash, address % bytes << 1 | (room != 0 ? 1 : 0)),
               isFloat && !mayBeMeantAsDouble(address, bits) ? static_cast<uint32_t>(bits) : bits);
  return true;
}

}  // namespace cudnncheck
