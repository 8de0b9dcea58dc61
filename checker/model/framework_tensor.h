#pragma once

#include <string_view>

#include "checker/model/tensor.h"

namespace cudnncheck {

/// A tensor as PyTorch has it.
struct FrameworkTensor {
  /// In place of a name, for an output or a copy.
  static constexpr std::string_view madeByOperation = "<made>";

  Tensor layout;
  /// Of the argument that it is, if PyTorch makes the call itself. Else the program has taken its address.
  std::string_view name;
  bool isFreed = false;
};

}  // namespace cudnncheck
