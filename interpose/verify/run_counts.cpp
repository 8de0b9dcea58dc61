#include "interpose/verify/run_counts.h"

#include "checker/model/hash.h"
#include "interpose/frameworks/pytorch_operation.h"

namespace cudnncheck::verify {

/// PyTorch reaches a call through other native frames when it has to build or try a plan, so those are left out.
[[gnu::hot]] RunCounts::Key RunCounts::keyOf(const BoundCall& bound, Symbolizer& symbolizer) {
  const auto [operation, pass] = runOfOperation();
  const uint64_t frames = operation != 0 ? symbolizer.hashOfPythonFramesIn(bound.latestRun) : 0;
  if (frames == 0) return {bound.latestRun.path};
  return {mixed(mixed(frames, bound.configuration->function->id), static_cast<uint64_t>(pass)), operation};
}

[[gnu::hot]] uint64_t RunCounts::add(const Key& key) {
  Count* known = counts_.find(key.layer);
  Count& count = known ? *known : counts_.add(key.layer);
  if (std::exchange(count.latestOperation, key.operation) != key.operation || key.operation == 0) ++count.runs;
  return count.runs;
}

}  // namespace cudnncheck::verify
