#pragma once

#include <CLI/CLI.hpp>

#include "checker/model/object.h"

namespace cudnncheck {

/// `cudnncheck rnn-layout`: prints the map of a weight space.
class RnnLayoutCommand {
 public:
  explicit RnnLayoutCommand(CLI::App& command);
  [[nodiscard]] int run() const;

 private:
  Rnn rnn_{.layers = 1};
  std::string jsonPath_;
};

}  // namespace cudnncheck
