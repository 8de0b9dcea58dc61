// The device buffers of a call, in one form for the classic API, the graph API and cuBLAS.
#pragma once

#include <vector>

#include "checker/model/call.h"
#include "checker/model/graph/describe_graph.h"

namespace cudnncheck {

/// What a buffer carries from a forward pass to its backward pass.
enum class SavedForBackward : uint8_t { None, Made, Used };

struct BufferUse {
  const Argument* argument = nullptr;
  size_t place = 0;  // as for `argumentAt`
  BufferName name;
  std::optional<Tensor> layout;  // nothing if its extent is unknown
  bool isRead = false;
  bool isWritten = false;
  bool isScratch = false;  // a workspace or a reserve space, of which cuDNN uses what it likes
  bool isPadded = false;   // cuDNN may pass some of its elements by
  Name beta;               // the scale that makes it an input
  SavedForBackward saved = SavedForBackward::None;

  [[nodiscard]] uint64_t address() const { return argument->bits; }
  [[nodiscard]] int64_t bytes() const { return argument->bytes; }
  /// Whether every byte of its span belongs to an element.
  [[nodiscard]] bool isDense() const {
    return layout && times(layout->storedDims().product(), elementBytes(layout->type)) == bytes();
  }
};

/// Those that are used and live, if the call launches work.
std::vector<BufferUse> usesOf(const Call& call);
/// The parts of an output that cuDNN does not write, each an address and a length.
std::vector<std::pair<uint64_t, int64_t>> partsLeftAlone(const Call& call, const BufferUse& use);
/// The stream on which it does, as events name it; 0 if its handle is unknown.
uint64_t streamOf(const Call& call);

}  // namespace cudnncheck
