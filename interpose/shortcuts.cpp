#include "interpose/shortcuts.h"

#include <cerrno>

#include "interpose/host_memory.h"

namespace cudnncheck {
namespace {

enum SetTensorArgument : uint8_t { TensorDesc, TensorType, TensorRank, TensorDims, TensorStrides };

/// Only cuDNN reads the array before the call has succeeded, so a page that has been unmapped since it was tested
/// crashes the program just as it would without us.
bool seemsReadable(Word address, int64_t bytes) {
  constexpr Word page = 4096;
  static constinit thread_local std::array<Word, 64> testedPages{};
  Word& tested = testedPages[address / page % testedPages.size()];
  const bool withinPage = address >= page && address / page == (address + static_cast<Word>(bytes) - 1) / page;
  if (withinPage && tested == address / page) return true;
  const int savedErrno = errno;
  const bool readable = readableBytes(address, bytes) == bytes;
  errno = savedErrno;
  if (readable) tested = address / page;
  return readable;
}

bool hasReadableShape(const Word* arguments) {
  if (arguments[TensorRank] < 1 || arguments[TensorRank] > Dims::capacity) return false;
  const auto bytes = static_cast<int64_t>(arguments[TensorRank] * sizeof(int32_t));
  return seemsReadable(arguments[TensorDims], bytes) && seemsReadable(arguments[TensorStrides], bytes);
}

bool keepsItsStream(Word handle, Word stream, ObjectStore& objects) {
  static constinit thread_local std::array<Word, 3> confirmed{};
  const std::array<Word, 3> now{handle, stream, ObjectStore::handleEpoch()};
  if (confirmed != now && !objects.hasStream(handle, stream)) return false;
  confirmed = now;
  return true;
}

bool asksPlainly(const Function& query, const Word* arguments, ObjectStore& objects) {
  for (const Param& param : query.objects)
    if (const Word address = arguments[param.index];
        address == 0 ? param.presence == Presence::Required : !objects.isSet(address, param.object))
      return false;
  return isOnStack(arguments[query.outcomes.front().get().index]);
}

Dims readDims(Word address, Word rank) {
  Dims dims;
  for (const int32_t value : std::span(fromWord<const int32_t*>(address), rank)) dims.append(value);
  return dims;
}

}  // namespace

bool isPlainlyRight(const Function& function, const Word* arguments, Site site, Checker& checker) noexcept try {
  ObjectStore& objects = checker.objects();
  switch (function.shortcut) {
    case Shortcut::ValuesOnly: return true;
    case Shortcut::Create: return isOnStack(arguments[0]);
    case Shortcut::Destroy: return objects.destroyIfAlive(arguments[0], function.shortcutKind, site);
    case Shortcut::SetTensor: return objects.isAlive(arguments[0], ObjectKind::Tensor) && hasReadableShape(arguments);
    case Shortcut::SetStream: return keepsItsStream(arguments[0], arguments[1], objects);
    case Shortcut::SizeQuery: return asksPlainly(function, arguments, objects);
    default: return false;
  }
} catch (...) {
  return false;
}

bool recordPlainCall(const Function& function, const Word* arguments, Site site, Checker& checker) noexcept try {
  if (function.shortcut == Shortcut::SizeQuery) {
    const Param& answer = function.outcomes.front();
    return checker.history().hasAnswer(answer, *fromWord<const int64_t*>(arguments[answer.index]), site);
  }
  if (function.shortcut == Shortcut::Create)
    checker.objects().createBlank(*fromWord<const Word*>(arguments[0]), function.shortcutKind, site);
  else if (function.shortcut == Shortcut::SetTensor)
    checker.objects().setTensor(arguments[TensorDesc], site,
                                {static_cast<DataType>(arguments[TensorType]), Format::Strided,
                                 readDims(arguments[TensorDims], arguments[TensorRank]),
                                 readDims(arguments[TensorStrides], arguments[TensorRank])});
  return true;
} catch (...) {
  return true;  // out of memory: the object is merely unknown
}

}  // namespace cudnncheck
