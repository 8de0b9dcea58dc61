#include "interpose/shortcuts.h"

#include <cerrno>

#include "interpose/host_memory.h"

namespace cudnncheck {
namespace {

enum SetTensorArgument : uint8_t { TensorDesc, TensorType, TensorRank, TensorDims, TensorStrides };

bool hasReadableShape(const Word* arguments) {
  if (arguments[TensorRank] < 1 || arguments[TensorRank] > Dims::capacity) return false;
  const auto bytes = static_cast<int64_t>(arguments[TensorRank] * sizeof(int32_t));
  const int savedErrno = errno;
  const bool readable =
      readableBytes(arguments[TensorDims], bytes) == bytes && readableBytes(arguments[TensorStrides], bytes) == bytes;
  errno = savedErrno;
  return readable;
}

Dims readDims(Word address, Word rank) {
  Dims dims;
  for (const int32_t value : std::span(fromWord<const int32_t*>(address), rank)) dims.append(value);
  return dims;
}

}  // namespace

bool isPlainlyRight(const Function& function, const Word* arguments, Site site, ObjectStore& objects) noexcept try {
  switch (function.shortcut) {
    case Shortcut::ValuesOnly: return true;
    case Shortcut::Create: return isOnStack(arguments[0]);
    case Shortcut::Destroy: return objects.destroyIfAlive(arguments[0], function.shortcutKind, site);
    case Shortcut::SetTensor: return objects.isAlive(arguments[0], ObjectKind::Tensor) && hasReadableShape(arguments);
    case Shortcut::SetStream: return objects.hasStream(arguments[0], arguments[1]);
    default: return false;
  }
} catch (...) {
  return false;
}

void recordPlainCall(const Function& function, const Word* arguments, Site site, ObjectStore& objects) noexcept try {
  if (function.shortcut == Shortcut::Create)
    objects.createBlank(*fromWord<const Word*>(arguments[0]), function.shortcutKind, site);
  else if (function.shortcut == Shortcut::SetTensor)
    objects.setTensor(arguments[TensorDesc], site,
                      {static_cast<DataType>(arguments[TensorType]), Format::Strided,
                       readDims(arguments[TensorDims], arguments[TensorRank]),
                       readDims(arguments[TensorStrides], arguments[TensorRank])});
} catch (...) {
  return;  // out of memory: the object is merely unknown
}

}  // namespace cudnncheck
