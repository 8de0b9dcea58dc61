#include "checker/model/rnn.h"
#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

constexpr const char* rnnForward = "cudnnRNNForward";
constexpr const char* backwardData = "cudnnRNNBackwardData_v8";
constexpr const char* backwardWeights = "cudnnRNNBackwardWeights_v8";
constexpr int64_t lstmBytes = 4 * 16 * (8 + 16 + 2) * 4;

Named network(Scene& s) {
  const auto state = s.strided({1, 2, 16}, {32, 16, 1});
  return {{"rnnDesc", s.rnn(RnnCell::Lstm, 8, 16)},
          {"xDesc", s.sequences(8, {4, 3})},
          {"yDesc", s.sequences(16, {4, 3})},
          {"hDesc", state},
          {"cDesc", state},
          {"fwdMode", ForwardMode::Training},
          {"x", device()},
          {"y", device()},
          {"weightSpace", device()},
          {"weightSpaceSize", lstmBytes},
          {"reserveSpace", device()},
          {"reserveSpaceSize", 4096}};
}

}  // namespace

TEST_CASE("an RNN's sequences and states") {
  Scene s;
  const Named good = network(s);
  SAYS("the network puts out 16", s.run(rnnForward, good | Named{{"yDesc", s.sequences(8, {4, 3})}}, badParam));
  SAYS("same steps, batch and lengths", s.run(rnnForward, good | Named{{"yDesc", s.sequences(16, {4, 4})}}, badParam));
  SAYS("describe it as [1, 2, 16]", s.run(rnnForward, good | Named{{"cDesc", s.tensor({2, 1, 16})}}, badParam));
  const Named unflagged = good | Named{{"rnnDesc", s.rnn(RnnCell::Lstm, 8, 16, 0)}};
  FIRES("rnn-padding-disabled", "rnnDesc", s.run(rnnForward, unflagged, badParam));
  QUIET("rnn-padding-disabled", s.run(rnnForward, good));
}

TEST_CASE("the order of an RNN's passes") {
  Scene s;
  const Named good = network(s);
  s.run(rnnForward, good);
  FIRES("backward-out-of-order", "reserveSpace", s.run(backwardWeights, good));
  QUIET("backward-out-of-order", s.run(backwardWeights, good | Named{{"reserveSpace", device()}}));
  FIRES("backward-differs-from-forward", "xDesc", s.run(backwardData, good | Named{{"xDesc", s.sequences(8, {4, 4})}}));
  QUIET("backward-out-of-order", s.run(backwardWeights, good));
  s.run(rnnForward, good);
  s.call("cudnnSetRNNDescriptor_v8",
         {good.at("rnnDesc"), 3, RnnCell::Lstm, RnnBias::Double, 0, 0, 0, 0, 0, 8, 16, 16, 1, nullptr, 1});
  QUIET("backward-differs-from-forward", s.run(backwardData, good));
  FIRES("backward-differs-from-forward", "rnnDesc",
        s.run(backwardData, good | Named{{"rnnDesc", s.rnn(RnnCell::Gru, 8, 16)}}));
  s.run(rnnForward, good | Named{{"fwdMode", ForwardMode::Inference}});
  FIRES("backward-after-inference", "reserveSpace", s.run(backwardData, good));
}

TEST_CASE("a reserve space in a new allocation is not the one that was at its address") {
  Scene s;
  const Named first = network(s);
  s.run(rnnForward, first);
  s.run(backwardData, first);
  QUIET("backward-twice", s.run(backwardData, first | Named{{"reserveSpace", reallocated(first.at("reserveSpace"))}}));
  FIRES("backward-twice", "reserveSpace", s.run(backwardData, first));
}

TEST_CASE("a copied reserve space may land where another pass had its own") {
  Scene s;
  const Named first = network(s), second = network(s) | Named{{"xDesc", s.sequences(8, {2, 2})}};
  s.run(rnnForward, first);
  s.run(rnnForward, second);
  QUIET("backward-differs-from-forward",
        s.run(backwardWeights, second | Named{{"reserveSpace", first.at("reserveSpace")}}));
}

TEST_CASE("sizes and offsets that were taken before the descriptor changed") {
  Scene s;
  const Named good = network(s);
  const auto query = [&](int64_t bytes) {
    s.run("cudnnGetRNNWeightSpaceSize", good | Named{{"weightSpaceSize", result({bytes})}});
  };
  query(lstmBytes);
  s.run("cudnnGetRNNWeightParams", good);
  QUIET("rnn-weights-stale", s.run(rnnForward, good));
  s.call("cudnnSetRNNDescriptor_v8",
         {good.at("rnnDesc"), 0, RnnCell::Lstm, RnnBias::None, 0, 0, 0, 0, 0, 8, 16, 16, 1, nullptr, 1});
  FIRES("rnn-weights-stale", "rnnDesc", s.run(rnnForward, good));
  query(lstmBytes - 512);
  SAYS("The offsets of the weights were taken", s.run(rnnForward, good));
  s.run("cudnnGetRNNWeightParams", good);
  QUIET("rnn-weights-stale", s.run(rnnForward, good));
}

TEST_CASE("cuDNN 8's descriptors for each time step") {
  Scene s(8907);
  constexpr int32_t badParamOf8 = 3;
  const auto steps = [&](const std::vector<int64_t>& batches, int64_t vector) {
    std::vector<int64_t> descriptors;
    for (const int64_t batch : batches) descriptors.push_back(static_cast<int64_t>(s.tensor({batch, vector, 1})));
    return ints(descriptors);
  };
  const auto rnn = s.create("cudnnCreateRNNDescriptor");
  s.call("cudnnSetRNNDescriptor_v6", {s.handle, rnn, 16, 1, nullptr, 0, 0, RnnCell::Gru, 0, 0});
  const auto state = s.tensor({1, 3, 16});
  const Named good{{"rnnDesc", rnn},
                   {"seqLength", 2},
                   {"xDesc", steps({3, 1}, 8)},
                   {"yDesc", steps({3, 1}, 16)},
                   {"hxDesc", state},
                   {"hyDesc", state},
                   {"wDesc", s.filter({3 * 16 * (8 + 16 + 2), 1, 1})}};
  const auto infer = [&](const Named& changes, int32_t status) {
    return s.run("cudnnRNNForwardInference", good | changes, status);
  };
  QUIET("buffer-too-small", infer({{"x", device(4 * 8 * 4)}}, 0));
  FIRES("buffer-too-small", "x", infer({{"x", device(4 * 8 * 4 - 1)}}, 0));
  const Named countedInBytes{{"wDesc", s.filter({1248 * 4, 1, 1})}, {"w", device(1248 * 4)}};
  QUIET("buffer-too-small", infer(countedInBytes, 0));
  FIRES("buffer-too-small", "w", infer({{"w", device(1247 * 4)}}, 0));
  SAYS("xDesc[1] has a larger batch", infer({{"xDesc", steps({1, 3}, 8)}}, badParamOf8));
  SAYS("the network has 1248 weights", infer({{"wDesc", s.filter({3 * 16 * (8 + 16), 1, 1})}}, badParamOf8));
  SAYS("CUDNN_STATUS_BAD_PARAM", infer({}, badParamOf8));
  s.run("cudnnGetRNNParamsSize",
        {{"rnnDesc", rnn}, {"xDesc", s.tensor({3, 8, 1})}, {"sizeInBytes", result({1248 * 4})}});
  s.call("cudnnSetRNNBiasMode", {rnn, RnnBias::None});
  FIRES("rnn-weights-stale", "rnnDesc", infer({}, 0));
  const Argument stale = steps({3, 1}, 8);
  s.call("cudnnDestroyTensorDescriptor", {stale.values[1]});
  FIRES("used-after-destroy", "xDesc", infer({{"xDesc", stale}}, 0));
}

TEST_CASE("attention's sequences against its descriptor") {
  Scene s;
  const auto sequences = [&](int64_t steps, int64_t vector, DataType type = DataType::Float) {
    return s.descriptor("SeqData", "cudnnSetSeqDataDescriptor",
                        {type, 4, ints({steps, 1, 1, vector}), ints({1, 2, 0, 3}), 1, ints({steps}), nullptr});
  };
  const auto usual = sequences(4, 8);
  const Named good{{"attnDesc", s.descriptor("Attn", "cudnnSetAttnDescriptor",
                                             {0, 2, 1.0, 0, 0, 0, nullptr, nullptr, 8, 8, 8, 0, 0, 0, 8, 4, 4, 1, 1})},
                   {"qDesc", usual},
                   {"kDesc", usual},
                   {"vDesc", usual},
                   {"oDesc", usual},
                   {"currIdx", -1},
                   {"queries", device()},
                   {"keys", device()},
                   {"weights", device()},
                   {"reserveSpace", device()}};
  constexpr const char* attend = "cudnnMultiHeadAttnForward";
  SAYS("the kvMaxSeqLength of attnDesc is 4", s.run(attend, good | Named{{"kDesc", sequences(5, 8)}}, badParam));
  FIRES("unchecked-mismatch", "vDesc", s.run(attend, good | Named{{"vDesc", sequences(4, 8, DataType::Half)}}));
  QUIET("shape-mismatch", s.run(attend, good));
  FIRES("backward-out-of-order", "reserveSpace", s.run("cudnnMultiHeadAttnBackwardWeights", good));
}

TEST_CASE("a reserve space serves one backward pass") {
  Scene s;
  const auto secondPass = [&](RnnCell cell, bool isForwardRepeated) {
    const Named layer = network(s) | Named{{"rnnDesc", s.rnn(cell, 8, 16)}};
    s.run(rnnForward, layer);
    s.run(backwardData, layer);
    if (isForwardRepeated) s.run(rnnForward, layer);
    return s.run(backwardData, layer);
  };
  FIRES("backward-twice", "reserveSpace", secondPass(RnnCell::Lstm, false));
  QUIET("backward-twice", secondPass(RnnCell::Lstm, true));
  QUIET("backward-twice", secondPass(RnnCell::Relu, false));
}

}  // namespace cudnncheck::test
