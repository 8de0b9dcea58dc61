// What an RNN descriptor implies: above all, where each matrix and bias lies in the weight space.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checker/model/settings.h"

namespace cudnncheck {

/// The RNN of a call. cuDNN 8's older descriptor lacks the input size and the data type, which come from the call.
std::optional<Rnn> rnnOf(const Settings& call);

int64_t gateCount(RnnCell cell);
int64_t biasesPerGate(RnnBias bias);
int64_t matrixElements(const Rnn& rnn);
int64_t biasElements(const Rnn& rnn);
int64_t weightElements(const Rnn& rnn);
int64_t weightBytes(const Rnn& rnn);
/// Whether both put the same weights in the same places.
bool haveSameWeights(const Rnn& a, const Rnn& b);

struct WeightPiece {
  std::string kind;  // "input matrix", "recurrent bias", "projection"...
  int64_t layer = 0;
  bool reverse = false;
  int64_t pseudoLayer = 0, linLayerId = 0;  // as cudnnGetRNNWeightParams takes them
  std::string gate;
  int64_t rows = 0, columns = 0;
  int64_t offset = 0, bytes = 0;
};

struct WeightMap {
  std::string network;  // in words
  std::string setAt;
  std::string biasMode;
  std::string biasRemark;
  std::string formula;
  int64_t elements = 0, bytes = 0;
  std::vector<WeightPiece> pieces;  // by offset
};

inline constexpr int64_t mostMappedLayers = 1000;

/// Without the pieces if there are more than `mostMappedLayers` layers.
WeightMap mapWeights(const Rnn& rnn);

/// cuDNN 8's tensor descriptors for each time step, as the packed sequences that they describe.
RnnData sequencesOfSteps(std::span<const Tensor> steps);

/// Whether an RNN call is a forward pass that keeps nothing for a backward one.
bool isInference(const Settings& call);

}  // namespace cudnncheck
