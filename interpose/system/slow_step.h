#pragma once

#include "checker/model/locks.h"
#include "installation/held_signals.h"
#include "interpose/system/uncancellable.h"

namespace cudnncheck {

/// Around work that may take seconds under a lock, and is sure to end. Signals wait meanwhile, since a handler that
/// never came back would keep the other threads patient for minutes.
class SlowStep {
  HeldSignals signals_;
  Uncancellable uncancellable_;
  LongWork longWork_;
};

}  // namespace cudnncheck
