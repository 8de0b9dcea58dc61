#pragma once

#include <cfenv>

namespace cudnncheck {

/// Around arithmetic of ours that may meet a NaN or a zero, on which the program may trap.
class HeldExceptions {
 public:
  HeldExceptions() { std::feholdexcept(&programsOwn_); }
  HeldExceptions(const HeldExceptions&) = delete;
  HeldExceptions& operator=(const HeldExceptions&) = delete;
  ~HeldExceptions() { std::fesetenv(&programsOwn_); }

 private:
  std::fenv_t programsOwn_{};
};

}  // namespace cudnncheck
