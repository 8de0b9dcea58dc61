// What calls with one set of settings should compute, from whichever buffers they are given.
#pragma once

#include <memory>
#include <numeric>

#include "checker/model/call.h"
#include "checker/model/graph/engine_notes.h"
#include "checker/verify/observation.h"
#include "reference/terms/compile.h"

namespace cudnncheck::reference {

/// A place counts the call's arguments, and then its operands.
struct BufferRole {
  size_t place = 0;
  std::string name, label;  // as it is blamed, and in words
  Tensor layout;
  Buffer buffer{};  // with no address, and for a ragged one no span
  bool isStatistics = false;
  bool hasPadding = false;        // which may hold anything
  bool isOwn = false;             // it lies in the memory of a recomputation
  std::vector<int32_t> contents;  // of such a one that the call has on the host

  [[nodiscard]] int64_t byteOffsetOf(std::span<const int64_t> index) const {
    return elementBytes(layout.type) *
           std::inner_product(index.begin(), index.end(), layout.strides.begin(), int64_t{0});
  }
};

struct ScalarRole {
  size_t place;
  DataType type;
};

struct Reference {
  std::vector<BufferRole> buffers;
  std::vector<ScalarRole> scalars;
  std::unique_ptr<Compiled> compiled;  // null if its buffers are only scanned
  std::string whyNot;                  // then: "its data is of a type that is not covered"
  std::optional<Alignment> alignment;
  std::optional<Network> network;
  double serialSeconds = 0;  // that a recomputation takes whatever its samples
  std::string operation;
  Direction direction = Direction::Forward;
  bool isPadded = false;  // parts of its tensors are undefined
  bool hasDropout = false;
};

/// A matmul of cuBLASLt's, whose descriptors the model does not follow. The matrices are [batch, row, column].
struct LtMatmul {
  Tensor a, b, c, d;
  int64_t computeType = -1, epilogue = 0;
  DataType scaleType = DataType::Untyped, biasType = DataType::Untyped;
  int64_t biasStride = 0;
  bool isPlain = false;  // it has no setting but these
};

// For a call that is bound and has drawn no error.
Reference referenceFor(const Call& call, const EngineNotes& notes);
/// The bias is the call's one operand.
Reference referenceFor(const Call& call, const LtMatmul& matmul);

/// Equal for calls with equal settings that have one reference.
uint64_t zeroScalarsOf(const Call& call);

}  // namespace cudnncheck::reference
