// The forward pass of an RNN. As many of its sequences are recomputed as there is memory for.
#include "checker/model/rnn.h"

#include "reference/calls/formulas.h"
#include "reference/device/recurrence.h"

namespace cudnncheck::reference {
namespace {

/// One team goes through all weights at each step, and so their product decides how long it takes.
constexpr int64_t mostWeightsRead = int64_t{1} << 27, mostWords = int64_t{8} << 20;
constexpr double weightsPerSecond = 4e9;

void refuseWhatIsNotCovered(const Call& call, const Rnn& rnn) {
  if (call.dropout) throw Unsupported("its RNN has dropout between the layers");
  if (rnn.clips || rnn.skipsInput) throw Unsupported("its RNN clips its cells or skips its input");
  if (call[arg::devSeqLengths].used) throw Unsupported("this cuDNN reads an RNN's lengths from the device");
  if (rnn.layers > mostMappedLayers || weightElements(rnn) > mostWeightsRead)
    throw Unsupported("its RNN is too large to follow");
}

/// Float is taken to become TF32 whatever the math type says, or half where that is allowed.
void setRounding(const Rnn& rnn, Network& network) {
  const Precision type = precisionOf(rnn.type);
  const Limits limits = limitsOf(type == Precision::Float && rnn.mathType == convertingMath ? Precision::Half : type);
  network.unit = type == Precision::Float ? limitsOf(Precision::Tf32).unit : limits.unit;
  network.tiniest = limits.tiniest;
  network.largest = limits.largest;
  network.unitOfSums = limitsOf(precisionOf(rnn.mathPrecision)).unit;
  network.errorOfTanh = type == Precision::Double ? 8 * limits.unit : limitsOf(Precision::Approximate).unit;
}

Network networkOf(const Rnn& rnn, const RnnData& data) {
  const int64_t passes = rnn.layers * rnn.directions();
  Network network{.cell = static_cast<Network::Cell>(rnn.cell),
                  .layers = rnn.layers,
                  .directions = rnn.directions(),
                  .inputs = rnn.inputSize,
                  .hidden = rnn.hiddenSize,
                  .outputs = rnn.projectionSize,
                  .batch = data.batch,
                  .steps = data.steps,
                  .batchStride = data.layout == RnnLayout::BatchMajor ? data.steps : 1,
                  .isPacked = data.layout == RnnLayout::Packed};
  network.widest = std::max(network.inputs, network.directions * network.outputs);
  network.firstCell = passes * network.outputs;
  network.firstVector = network.firstCell + (passes + 1) * network.hidden;
  network.mostSteps = std::min({Count{data.steps}, Count{mostWeightsRead / weightElements(rnn)},
                                (mostWords / Ensemble::words - network.firstVector) / (2 * network.widest)});
  setRounding(rnn, network);
  return network;
}

/// Gives sequences from all over the batch their memory, from `words` on, and returns where that ends.
int64_t addStarts(const Network& network, const RnnData& data, int64_t words, std::vector<int32_t>& table) {
  std::vector<size_t> fit;  // the reverse direction needs the whole of a sequence
  for (size_t sequence = 0; sequence < data.lengths.size(); ++sequence)
    if (data.lengths[sequence] > 0 && (network.directions == 1 || data.lengths[sequence] <= network.mostSteps))
      fit.push_back(sequence);
  if (fit.empty() || network.mostSteps < 1) throw Unsupported("its RNN is too large to follow");
  constexpr size_t mostSequences = 128;  // which run side by side on a large GPU
  const int64_t each = (network.firstVector + 2 * network.mostSteps * network.widest) * Ensemble::words;
  const size_t count = std::min({fit.size(), static_cast<size_t>(mostWords / each), mostSequences});
  const size_t first = table.size();
  table.resize(first + data.lengths.size(), -1);
  for (size_t turn = 0; turn < count; ++turn, words += each)
    table[first + fit[turn * (fit.size() - 1) / std::max<size_t>(count - 1, 1)]] = static_cast<int32_t>(words);
  return words;
}

void addFirstRows(const RnnData& data, std::vector<int32_t>& table) {
  int64_t alive = data.batch;  // packed sequences are sorted by length
  for (int64_t step = 0, row = 0; step < data.steps; ++step) {
    table.push_back(static_cast<int32_t>(row));
    while (data.layout == RnnLayout::Packed && alive > 0 && data.lengths[static_cast<size_t>(alive - 1)] <= step)
      --alive;
    row += data.layout == RnnLayout::BatchMajor ? 1 : alive;
  }
}

void addPieces(const Rnn& rnn, std::vector<int32_t>& table) {
  const size_t first = table.size();
  const int64_t gates = gateCount(rnn.cell);
  table.resize(first + static_cast<size_t>(rnn.layers * rnn.directions() * Network::Pieces), -1);
  for (const WeightPiece& piece : mapWeights(rnn).pieces) {
    if (piece.linLayerId % gates != 0) continue;  // the other gates follow the first
    constexpr std::array<std::string_view, Network::Pieces> kinds{"input matrix", "recurrent matrix", "input bias",
                                                                  "recurrent bias", "projection"};
    const int64_t place = piece.pseudoLayer * Network::Pieces + (std::ranges::find(kinds, piece.kind) - kinds.begin());
    table[first + static_cast<size_t>(place)] = static_cast<int32_t>(piece.offset / elementBytes(rnn.type));
  }
}

/// The kernel trusts the lengths, so they are held against the rows that the buffers are known to have.
bool areInOrder(const RnnData& x, const RnnData& y) {
  const auto isOutside = [&](int64_t length) { return length < 0 || length > x.steps; };
  return std::tie(x.layout, x.steps, x.batch, x.lengths) == std::tie(y.layout, y.steps, y.batch, y.lengths) &&
         std::ssize(x.lengths) == x.batch && std::ranges::none_of(x.lengths, isOutside) &&
         (x.layout != RnnLayout::Packed || std::ranges::is_sorted(x.lengths, std::greater()));
}

/// PyTorch describes a state with five dimensions, of which the last two are 1.
BufferRole roleOfState(Formulas& out, Name name) {
  constexpr size_t rank = 3;
  BufferRole role = out.roleOf(name);
  Tensor& layout = role.layout;
  if (const Dims first(std::span(layout.dims.begin(), rank)); first.product() == layout.dims.product()) {
    layout.dims = first;
    layout.strides = Dims(std::span(layout.strides.begin(), rank));
  }
  return role;
}

}  // namespace

bool addRnnFormulas(Formulas& out) {
  const Call& call = out.call;
  const auto* rnn = call.get<Rnn>(arg::rnnDesc);
  const auto *data = call.get<RnnData>(arg::xDesc), *results = call.get<RnnData>(arg::yDesc);
  if (!rnn || !data || !results || !call.has(arg::fwdMode)) return false;
  refuseWhatIsNotCovered(call, *rnn);
  const int64_t passes = rnn->layers * rnn->directions();
  BufferRole x = out.roleOf(arg::x), y = out.roleOf(arg::y);
  if (!areInOrder(*data, *results) || data->vectorSize != rnn->inputSize)
    throw Unsupported("the sequences of its input and output do not fit each other");
  const int64_t rows = x.layout.dims.product() / data->vectorSize;
  if (rows + data->batch > mostWords / 2) throw Unsupported("its RNN is too large to follow");

  Network network = networkOf(*rnn, *data);
  std::vector<int32_t> table(data->lengths.begin(), data->lengths.end());
  const int64_t words =
      addStarts(network, *data, ((data->batch + rows) / Ensemble::words + 1) * Ensemble::words, table);
  addFirstRows(*data, table);
  addPieces(*rnn, table);
  out.input({.place = call.param(arg::xDesc).index,
             .layout = Tensor::dense(DataType::Int32, {std::ssize(table)}),
             .isOwn = true,
             .contents = table});
  const Field derived = out.input(
      {.place = call.param(arg::rnnDesc).index, .layout = Tensor::dense(DataType::Double, {words}), .isOwn = true});
  x.hasPadding = y.hasPadding = !network.isPacked && std::ranges::min(data->lengths) < data->steps;
  out.input(x);
  out.input({call.param(arg::weightSpace).index, "weightSpace", "weightSpace",
             Tensor::dense(rnn->type, {weightElements(*rnn)})});
  const bool isLstm = rnn->cell == RnnCell::Lstm;
  const auto state = [&](Name name, int64_t width) {
    if (call[name].bits == 0) return -1;
    const BufferRole role = roleOfState(out, name);
    if (!role.layout.sameLayout(Tensor::dense(rnn->type, {passes, data->batch, width})))
      throw Unsupported("its hidden state has a layout that is not covered");
    return out.input(role).buffer;
  };
  network.firstHidden = state(arg::hx, network.outputs);
  network.firstCells = isLstm ? state(arg::cx, network.hidden) : -1;
  out.reference.network = network;
  out.reference.serialSeconds = static_cast<double>(network.mostSteps * weightElements(*rnn)) / weightsPerSecond;

  // The kernel says where a row's or a sequence's results start, or NaN if it has left them out.
  const auto resultAt = [&](Term start, Term unit, int64_t skipped) {
    const auto word = [&](int64_t which) {
      return derived.at({out.terms.weighted({derived.at({start}), unit}, {1, Ensemble::words},
                                            static_cast<double>(skipped * Ensemble::words + which))});
    };
    return apply(Op::Widen, word(0), word(Ensemble::runs));
  };
  Dims shape = y.layout.dims;
  shape.set(shape.size() - 1, network.directions * network.outputs);
  out.expect(
      y, {shape, [&](const Indices& at) {
            const std::vector<double> strides{network.isPacked ? 1.0 : static_cast<double>(shape[1]), 1};
            const Term row = out.terms.weighted({at.begin(), at.end() - 1}, strides, static_cast<double>(data->batch));
            return resultAt(row, at.back(), 0);
          }});
  const auto lastStates = [&](int64_t width, int64_t skipped) {
    return Field{{passes, data->batch, width}, [&, width, skipped](const Indices& at) {
                   return resultAt(at[1], out.terms.weighted({at[0], at[2]}, {static_cast<double>(width), 1}), skipped);
                 }};
  };
  if (call[arg::hy].bits != 0) out.expect(roleOfState(out, arg::hy), lastStates(network.outputs, 0));
  if (isLstm && call[arg::cy].bits != 0)
    out.expect(roleOfState(out, arg::cy), lastStates(network.hidden, network.firstCell));
  return true;
}

}  // namespace cudnncheck::reference
