#pragma once

#include <optional>
#include <unordered_map>

#include "checker/finding.h"
#include "checker/model/locks.h"
#include "checker/model/object.h"
#include "interpose/facts/stacks/unwinder.h"

namespace cudnncheck {

/// Where a call that repeats was last made. From the same place in Python, its native frames are taken to be the same.
struct LatestRun {
  uint64_t position = 0;
  Site path = 0;
  std::optional<uint64_t> pythonFrames;  // their hash, once that has been asked for
};

/// Takes stacks, and names them only when it is asked. Thread-safe.
class Symbolizer {
 public:
  /// See `framesOfReturnAddress`.
  explicit Symbolizer(bool readsAll) : readsAll_(readsAll) {}

  static bool isWholeStack(Site site) { return site <= mostStacks; }

  /// More than one where calls were inlined, innermost first.
  Stack framesAt(Site site);
  Site innermostAddressOf(Site site);
  /// "layer.cpp:22".
  std::string positionOf(Site site);
  /// This thread's stack, from the frame that `site` returns into, after its Python frames if it has any.
  Stack stackFrom(Site site);
  /// A site that stands for that whole stack, which is named only when it is asked for. `site` itself if there is no
  /// room for more.
  Site rememberStack(Site site);
  /// The same for a call that has drawn a finding, and may well do so in every step. These have room of their own.
  Site rememberPath(Site site);
  /// The same for any call that computes, quickly. These leave a third of that room to the calls with findings.
  Site rememberRun(Site site, LatestRun& latest);
  /// Of the path that it has given. 0 if that has no Python frames.
  uint64_t hashOfPythonFramesIn(LatestRun& latest);
  /// The same from within a call of the CUDA driver, without Python frames, which take too long for every launch.
  /// `hint` is anything that tends to differ between stacks.
  Site rememberStackOutsideDriver(uint64_t hint);

 private:
  struct RawStack {
    Stack python;
    std::vector<Site> addresses;
    uint64_t pythonHash = 0;  // once it is remembered
  };
  enum class Use : uint8_t { Place, Path, Run };
  static constexpr Site mostStacks = 16383, mostPlaces = 4095;  // they are numbered from 1, below any address

  static RawStack stackAbove(Site site, const std::vector<ReturnAddress>& unwound);
  Site remember(RawStack raw, Use use);
  Site recogniseOrRemember(Site site, uint64_t hint, Use use);
  Stack nameStack(RawStack raw);

  bool readsAll_;
  Mutex mutex_;
  size_t roomForPlaces_ = mostPlaces, roomForPaths_ = mostStacks - mostPlaces;
  std::unordered_map<Site, Stack> cache_;
  std::unordered_map<Site, std::string> positions_;
  std::vector<RawStack> stacks_;
  std::unordered_map<uint64_t, Site> stacksByHash_;
  KnownStacks knownStacks_;
};

}  // namespace cudnncheck
