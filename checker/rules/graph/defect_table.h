// The defects that released versions of cuDNN are known to have.
#pragma once

#include "checker/finding.h"
#include "checker/model/call.h"
#include "checker/model/graph/graph.h"

namespace cudnncheck {

/// What the defects depend on, of a graph or a classic convolution.
struct Workload {
  DataType type = DataType::Untyped;
  bool convolves3d = false, hasWideFilter = false, allowsTf32 = true;
  bool isFusedStridedDilatedBackwardData = false;
  int64_t outputElements = 0, forwardFilterElements = 0;
  bool isGrouped = false;
  Dims filterGradient;  // its sizes, in a graph that computes one from a contiguous input
  int64_t experts = 0;  // of a grouped matmul

  std::optional<AttentionGraph> attention;
  int64_t batch = 0, heads = 0, keyHeads = 0;
  DataType outputType = DataType::Untyped, biasType = DataType::Untyped;
  bool isOneOperation = false, isPaged = false, hasBlockMask = false, hasDropout = false, hasSink = false,
       hasSinkGradient = false;
  bool isRagged = false, keysAreRagged = false, statisticsAreRagged = false;
  bool gradientStridesDiffer = false, statisticsAreStrided = false, scratchIsStrided = false;

  [[nodiscard]] bool isHalfWide() const { return cudnncheck::isHalfWide(type); }
  [[nodiscard]] bool isFp8() const { return type == DataType::Fp8E4M3 || type == DataType::Fp8E5M2; }
  [[nodiscard]] bool attendsForward() const { return attention && !attention->isBackward; }
  [[nodiscard]] bool attendsBackward() const { return attention && attention->isBackward; }
  [[nodiscard]] bool hasOneQuery() const { return attention && attention->queries == 1; }
  [[nodiscard]] bool hasLooseEnd(int64_t block) const {
    return attention && attention->keys % block != 0 && !attention->masksPadding && !isRagged;
  }
};

struct Defect {
  static constexpr int64_t notMended = hugeSize;
  enum Gpus : uint16_t {
    Any = 0,
    Ampere = 1 << 8,
    Hopper = 1 << 9,
    Blackwell = 1 << 10,
    ConsumerBlackwell = 1 << 12
  };  // by major capability

  int64_t since, mendedIn;
  Severity severity;  // a warning only if version, GPU and arguments are enough to bring it about
  std::string_view what;
  std::string_view source;
  bool (*applies)(const Workload&);
  int gpus = Any;
  std::string_view wayAround;
  bool crashesInPlanning = false;
};

std::span<const Defect> knownDefects();
/// Those that a call or its graph would meet in that version, on that GPU.
std::vector<const Defect*> defectsOf(const Call& call, int64_t version, int64_t capability);

}  // namespace cudnncheck
