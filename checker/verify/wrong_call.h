// A call with a wrong result, and the data with which a program can make it again.
#pragma once

#include "checker/model/owned_call.h"
#include "checker/verify/observation.h"

namespace cudnncheck {

struct SavedInput {
  uint64_t address = 0;
  std::string bytes;  // as they were before the call
};

struct WrongCall {
  OwnedCall call;
  std::vector<SavedInput> inputs;
  bool isCutDown = false;  // the elements on which the wrong one does not depend are zeros

  // The worst element.
  uint64_t output = 0;
  int64_t offset = 0;  // in bytes
  DataType type{};
  Recomputed element;

  std::string_view whyNoInputs;  // "its inputs have more than 1 GiB"
};

}  // namespace cudnncheck
