// How often each layer has run, or each call where there are no layers.
#pragma once

#include "checker/model/flat_table.h"
#include "interpose/verify/configuration.h"

namespace cudnncheck::verify {

/// Not thread-safe.
class RunCounts {
 public:
  /// What a call is counted as.
  struct Key {
    uint64_t layer = 0;
    uint64_t operation = 0;  // of PyTorch's, all of whose calls are one run
  };

  /// After `rememberRun`, and under no lock.
  static Key keyOf(const BoundCall& bound, Symbolizer& symbolizer);

  void prefetch(const Key& key) const { counts_.prefetch(key.layer); }
  /// Returns the number of its run, from 1.
  uint64_t add(const Key& key);

 private:
  struct Count {
    uint64_t key = 0;
    uint64_t runs = 0, latestOperation = 0;
  };

  FlatTable<Count> counts_;
};

}  // namespace cudnncheck::verify
