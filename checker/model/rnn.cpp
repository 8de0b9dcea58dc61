#include "checker/model/rnn.h"

#include <fmt/format.h>

#include "checker/model/describe.h"

namespace cudnncheck {
namespace {

constexpr int64_t projectionId = 8;

int64_t inputsOfLayer(const Rnn& rnn, int64_t layer) {
  if (layer > 0) return times(rnn.directions(), rnn.projectionSize);
  return rnn.skipsInput ? 0 : rnn.inputSize;
}

int64_t projectionElements(const Rnn& rnn) {
  return rnn.projectionSize < rnn.hiddenSize ? times(rnn.projectionSize, rnn.hiddenSize) : 0;
}

int64_t layerMatrixElements(const Rnn& rnn, int64_t layer) {
  const int64_t columns = plus(inputsOfLayer(rnn, layer), rnn.projectionSize);
  return plus(times(times(gateCount(rnn.cell), rnn.hiddenSize), columns), projectionElements(rnn));
}

std::string gateName(RnnCell cell, int64_t gate) {
  constexpr std::array lstm{"input", "forget", "cell", "output"};
  constexpr std::array gru{"reset", "update", "new"};
  if (cell == RnnCell::Lstm) return lstm.at(static_cast<size_t>(gate));
  return cell == RnnCell::Gru ? gru.at(static_cast<size_t>(gate)) : "hidden";
}

std::string layerFormula(const Rnn& rnn, int64_t layer) {
  std::string text = fmt::format("{} * {} * ({} + {} + {})", gateCount(rnn.cell), rnn.hiddenSize,
                                 inputsOfLayer(rnn, layer), rnn.projectionSize, biasesPerGate(rnn.bias));
  if (projectionElements(rnn) != 0) text = fmt::format("({} + {} * {})", text, rnn.projectionSize, rnn.hiddenSize);
  const int64_t copies = times(rnn.directions(), layer == 0 ? 1 : rnn.layers - 1);
  return copies == 1 ? text : fmt::format("{} * {}", copies, text);
}

std::string formula(const Rnn& rnn) {
  return fmt::format("gates * hidden * (inputs + recurrent inputs + biases per gate){} for each layer{}: {}{}",
                     projectionElements(rnn) != 0 ? " + projection * hidden" : "",
                     rnn.bidirectional ? " and direction" : "", layerFormula(rnn, 0),
                     rnn.layers > 1 ? " + " + layerFormula(rnn, 1) : "");
}

std::string biasRemark(const Rnn& rnn) {
  if (rnn.bias == RnnBias::None) return "no biases";
  if (rnn.bias == RnnBias::Double)
    return rnn.biasIsDefault ? "two biases for each gate: the default, to which cudnnSetRNNDescriptor_v6 returns"
                             : "two biases for each gate";
  return fmt::format("one bias for each gate{}", rnn.cell == RnnCell::Gru
                                                     ? "; in a GRU the two single modes compute different things"
                                                     : "; both single modes give the same size and the same results");
}

class PieceList {
 public:
  explicit PieceList(const Rnn& rnn) : rnn_(rnn), gates_(gateCount(rnn.cell)) {}

  /// All matrices come first, by layer and direction, and then all biases in the same order.
  std::vector<WeightPiece> build() && {
    const int64_t pseudoLayers = rnn_.layers * rnn_.directions();
    for (int64_t pseudoLayer = 0; pseudoLayer < pseudoLayers; ++pseudoLayer) {
      const int64_t inputs = inputsOfLayer(rnn_, pseudoLayer / rnn_.directions());
      addGates(pseudoLayer, false, "input matrix", inputs);
      addGates(pseudoLayer, true, "recurrent matrix", rnn_.projectionSize);
      if (projectionElements(rnn_) != 0)
        add({"projection", 0, false, pseudoLayer, projectionId, "", rnn_.projectionSize, rnn_.hiddenSize});
    }
    for (int64_t pseudoLayer = 0; pseudoLayer < pseudoLayers; ++pseudoLayer) {
      if (rnn_.bias == RnnBias::Input || rnn_.bias == RnnBias::Double) addGates(pseudoLayer, false, "input bias", 1);
      if (rnn_.bias == RnnBias::Recurrent || rnn_.bias == RnnBias::Double)
        addGates(pseudoLayer, true, "recurrent bias", 1);
    }
    return std::move(pieces_);
  }

 private:
  void addGates(int64_t pseudoLayer, bool recurrent, const char* kind, int64_t columns) {
    for (int64_t gate = 0; gate < gates_ && columns != 0; ++gate)
      add({kind, 0, false, pseudoLayer, gate + (recurrent ? gates_ : 0), gateName(rnn_.cell, gate), rnn_.hiddenSize,
           columns});
  }

  void add(WeightPiece piece) {
    piece.layer = piece.pseudoLayer / rnn_.directions();
    piece.reverse = piece.pseudoLayer % rnn_.directions() != 0;
    piece.offset = pieces_.empty() ? 0 : plus(pieces_.back().offset, pieces_.back().bytes);
    piece.bytes = times(times(piece.rows, piece.columns), elementBytes(rnn_.type));
    pieces_.push_back(std::move(piece));
  }

  const Rnn& rnn_;
  int64_t gates_;
  std::vector<WeightPiece> pieces_;
};

}  // namespace

std::optional<Rnn> rnnOf(const Settings& call) {
  const auto* described = call.get<Rnn>(arg::rnnDesc);
  if (!described) return std::nullopt;
  Rnn rnn = *described;
  if (rnn.inputSize != 0) return rnn;
  if (const Tensor* step = call.tensor(arg::stepDesc)) {
    rnn.inputSize = step->dims[1];
    rnn.type = call.has(arg::dataType) ? call.choice<DataType>(arg::dataType) : step->type;
  } else if (const auto* x = call.get<RnnData>(arg::xDesc)) {
    rnn.inputSize = x->vectorSize;
    rnn.type = x->type;
  }
  return rnn.inputSize != 0 ? std::optional(rnn) : std::nullopt;
}

int64_t gateCount(RnnCell cell) {
  if (cell == RnnCell::Lstm) return 4;
  return cell == RnnCell::Gru ? 3 : 1;
}

int64_t biasesPerGate(RnnBias bias) {
  if (bias == RnnBias::None) return 0;
  return bias == RnnBias::Double ? 2 : 1;
}

int64_t matrixElements(const Rnn& rnn) {
  return times(rnn.directions(), plus(layerMatrixElements(rnn, 0), times(rnn.layers - 1, layerMatrixElements(rnn, 1))));
}

int64_t biasElements(const Rnn& rnn) {
  return times(times(rnn.layers, rnn.hiddenSize), rnn.directions() * gateCount(rnn.cell) * biasesPerGate(rnn.bias));
}

int64_t weightElements(const Rnn& rnn) { return plus(matrixElements(rnn), biasElements(rnn)); }

int64_t weightBytes(const Rnn& rnn) { return times(weightElements(rnn), elementBytes(rnn.type)); }

bool haveSameWeights(const Rnn& a, const Rnn& b) {
  const auto key = [](const Rnn& r) {
    return std::tuple(gateCount(r.cell), r.bias, r.bidirectional, elementBytes(r.type), inputsOfLayer(r, 0),
                      r.hiddenSize, r.projectionSize, r.layers);
  };
  return key(a) == key(b);
}

WeightMap mapWeights(const Rnn& rnn) {
  return {.network = describeNetwork(rnn),
          .biasMode = enumName("cudnnRNNBiasMode_t", static_cast<int64_t>(rnn.bias)),
          .biasRemark = biasRemark(rnn),
          .formula = formula(rnn),
          .elements = weightElements(rnn),
          .bytes = weightBytes(rnn),
          .pieces = rnn.layers <= mostMappedLayers ? PieceList(rnn).build() : std::vector<WeightPiece>{}};
}

RnnData sequencesOfSteps(std::span<const Tensor> steps) {
  const Tensor& first = steps.front();
  const auto vectorSize = [](const Tensor& step) { return step.dims.product() / std::max<int64_t>(step.dims[0], 1); };
  RnnData data{first.type, RnnLayout::Packed, std::ssize(steps), first.dims[0], vectorSize(first)};
  for (int64_t index = data.steps; index-- > 0;) {
    const Tensor& step = steps[static_cast<size_t>(index)];
    const int64_t batchBefore = steps[static_cast<size_t>(std::max<int64_t>(index - 1, 0))].dims[0];
    if (step.dims[0] > batchBefore || vectorSize(step) != data.vectorSize || step.type != data.type)
      data.oddStep = index;
    constexpr int64_t largestBatch = int64_t{1} << 20;
    if (step.dims[0] > std::ssize(data.lengths))
      data.lengths.resize(static_cast<size_t>(std::min(step.dims[0], largestBatch)), index + 1);
  }
  return data;
}

bool isInference(const Settings& call) {
  return call.function->pass == Pass::Inference ||
         (call.has(arg::fwdMode) && call.choice<ForwardMode>(arg::fwdMode) == ForwardMode::Inference);
}

}  // namespace cudnncheck
