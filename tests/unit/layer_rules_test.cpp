#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

Named alike(uint64_t tensor) { return {{"xDesc", tensor}, {"yDesc", tensor}, {"dyDesc", tensor}, {"dxDesc", tensor}}; }

}  // namespace

TEST_CASE("element-wise layers need equal descriptors") {
  Scene s;
  const Named relu = alike(s.tensor({2, 3, 4, 5})) | Named{{"activationDesc", s.activation()}};
  const Named permuted{{"yDesc", s.tensor({2, 4, 5, 3})}};
  FIRES("shape-mismatch", "yDesc", s.run("cudnnActivationForward", relu | permuted, badParam));
  SAYS("Only the order differs", s.run("cudnnActivationForward", relu | permuted, badParam));
  QUIET("shape-mismatch", s.run("cudnnActivationForward", relu));
  CHECK(summary(s.run("cudnnActivationBackward", relu | permuted, badParam)) == "call-failed()");
  const Named channelsLast{{"dxDesc", s.tensor({2, 3, 4, 5}, DataType::Float, Format::Nhwc)}};
  FIRES("unsupported-layout", "dxDesc", s.run("cudnnActivationBackward", relu | channelsLast, notSupported));
  QUIET("unsupported-layout", s.run("cudnnActivationBackward", relu | channelsLast));
}

TEST_CASE("a softmax over one element") {
  Scene s;
  const auto softmax = [&](const std::vector<int64_t>& dims, int mode) {
    return s.run("cudnnSoftmaxForward", alike(s.tensor(dims)) | Named{{"mode", mode}});
  };
  FIRES("softmax-over-one-element", "mode", softmax({4, 1, 1, 10}, 1));
  QUIET("softmax-over-one-element", softmax({4, 1, 1, 10}, 0));
  QUIET("softmax-over-one-element", softmax({4, 10, 1, 1}, 1));
  CHECK(softmax({4, 1, 1, 1}, 1).front().severity == Severity::Note);
}

TEST_CASE("pooling keeps batch and channels, and may choose its output size") {
  Scene s;
  const auto average = s.descriptor("Pooling", "cudnnSetPooling2dDescriptor", {1, 0, 2, 2, 0, 0, 2, 2});
  const Named pool = alike(s.tensor({2, 3, 8, 8})) | Named{{"poolingDesc", average}};
  FIRES("shape-mismatch", "yDesc",
        s.run("cudnnPoolingForward", pool | Named{{"yDesc", s.tensor({2, 4, 4, 4})}}, badParam));
  FIRES("unchecked-mismatch", "dyDesc",
        s.run("cudnnPoolingBackward", pool | Named{{"dyDesc", s.tensor({2, 4, 4, 4})}}));
  QUIET("unchecked-mismatch", s.run("cudnnPoolingBackward", pool | Named{{"dyDesc", s.tensor({2, 3, 5, 3})}}));

  // cuDNN crashes on this, so it is said before the call.
  const auto shape = s.tensor({2, 3, 8, 8});
  const auto begun = [&](uint64_t dxDesc) {
    const auto call = s.begin("cudnnPoolingBackward", {s.handle, average, s.one, shape, device(), shape, device(),
                                                       shape, device(), s.zero, dxDesc, device()});
    Found before = call->findings;
    s.finish(*call);
    return before;
  };
  FIRES("unchecked-mismatch", "dxDesc", begun(s.tensor({2, 3, 8})));
  QUIET("unchecked-mismatch", begun(shape));
}

TEST_CASE("a layer's backward call against its forward pass") {
  Scene s;
  const Named shared = alike(s.tensor({2, 3, 4, 5})) | Named{{"x", device()}, {"y", device()}};
  s.run("cudnnActivationForward", shared | Named{{"activationDesc", s.activation()}});
  const Named tanh = shared | Named{{"activationDesc", s.activation(ActivationMode::Tanh)}};
  FIRES("backward-differs-from-forward", "activationDesc", s.run("cudnnActivationBackward", tanh));
  QUIET("backward-differs-from-forward", s.run("cudnnActivationBackward", tanh | Named{{"x", device()}}));
  QUIET("backward-differs-from-forward", s.run("cudnnSoftmaxBackward", shared));

  const auto pooling = [&](PoolingMode mode) {
    return shared |
           Named{{"poolingDesc", s.descriptor("Pooling", "cudnnSetPooling2dDescriptor", {mode, 0, 1, 1, 0, 0, 1, 1})}};
  };
  s.run("cudnnPoolingForward", pooling(PoolingMode::Max));
  QUIET("backward-differs-from-forward", s.run("cudnnPoolingBackward", pooling(PoolingMode::MaxDeterministic)));
  FIRES("backward-differs-from-forward", "poolingDesc",
        s.run("cudnnPoolingBackward", pooling(PoolingMode::AverageWithPadding)));
}

TEST_CASE("a new allocation does not inherit the forward pass that wrote to its address") {
  Scene s;
  s.site = 1;
  const Named first = alike(s.tensor({2, 3, 4, 5})) | Named{{"x", device()}, {"y", device()}, {"algo", 1}};
  const Named second = first | Named{{"y", reallocated(first.at("y"))}}, logarithm{{"algo", 2}};
  for (int round = 0; round < 3; ++round) s.run("cudnnSoftmaxForward", first);
  FIRES("backward-differs-from-forward", "algo", s.run("cudnnSoftmaxBackward", first | logarithm));
  QUIET("backward-differs-from-forward", s.run("cudnnSoftmaxBackward", second | logarithm));
  s.run("cudnnSoftmaxForward", second);
  FIRES("backward-differs-from-forward", "algo", s.run("cudnnSoftmaxBackward", second | logarithm));
}

TEST_CASE("dropout states must outlive their use") {
  Scene s;
  const Argument states = device(1024);
  Argument dropout{s.descriptor("Dropout", "cudnnSetDropoutDescriptor", {s.handle, 0.5, states, 1024, 1})};
  const auto forward = [&](const Memory& now) {
    dropout.memory = now;
    return s.run("cudnnDropoutForward", alike(s.tensor({2, 3, 4, 5})) | Named{{"dropoutDesc", dropout}});
  };
  QUIET("dropout-states-freed", forward(states.memory));
  QUIET("dropout-states-freed", forward({}));
  FIRES("dropout-states-freed", "dropoutDesc", forward({Place::Freed}));
  SAYS("something else has been allocated there", forward(device().memory));
}

TEST_CASE("broadcasts and reductions") {
  Scene s;
  const auto whole = s.tensor({2, 3, 4, 5});
  SAYS("make C of aDesc either 1 or 3",
       s.run("cudnnAddTensor", {{"aDesc", s.tensor({1, 2, 1, 1})}, {"cDesc", whole}}, badParam));
  const auto sum = s.descriptor("ReduceTensor", "cudnnSetReduceTensorDescriptor", {0, 0, 0, 0, 0});
  SAYS("nothing to reduce",
       s.run("cudnnReduceTensor", {{"reduceTensorDesc", sum}, {"aDesc", whole}, {"cDesc", whole}}, badParam));
}

TEST_CASE("only the plain transform takes negative strides") {
  Scene s;
  const Named reversed{{"xDesc", s.strided({2, 1, 1, 4}, {-4, 4, 4, 1})},
                       {"yDesc", s.tensor({2, 1, 1, 4})},
                       {"transDesc", s.descriptor("TensorTransform", "cudnnSetTensorTransformDescriptor",
                                                  {4, 0, nullptr, nullptr, nullptr, 0})}};
  FIRES("transform-negative-stride", "srcDesc", s.run("cudnnTransformTensorEx", reversed));
  QUIET("transform-negative-stride", s.run("cudnnTransformTensor", reversed));
}

TEST_CASE("the types and targets of a CTC loss") {
  Scene s;
  const auto probabilities = s.strided({20, 2, 10}, {20, 10, 1});
  const Named loss{{"probsDesc", probabilities},
                   {"gradientsDesc", probabilities},
                   {"ctcLossDesc", s.descriptor("CTCLoss", "cudnnSetCTCLossDescriptor", {0})},
                   {"labels", ints({1, 2, 9})},
                   {"labelLengths", ints({2, 1})},
                   {"inputLengths", ints({20, 15})}};
  QUIET("output-left-unwritten", s.run("cudnnCTCLoss", loss | Named{{"inputLengths", ints({20, 20})}}));
  QUIET("output-left-unwritten", s.run("cudnnCTCLoss", loss | Named{{"gradients", nullptr}}));
  FIRES("output-left-unwritten", "gradients", s.run("cudnnCTCLoss", loss));
  QUIET("ctc-targets", s.run("cudnnCTCLoss", loss));
  FIRES("ctc-targets", "hostLabels", s.run("cudnnCTCLoss", loss | Named{{"labels", ints({1, 2, 10})}}));
  FIRES("ctc-targets", "hostInputLengths", s.run("cudnnCTCLoss", loss | Named{{"inputLengths", ints({21, 15})}}));
  const Named halves = loss | Named{{"probsDesc", s.strided({20, 2, 10}, {20, 10, 1}, DataType::Half)}};
  FIRES("unsupported-type", "probsDesc", s.run("cudnnCTCLoss", halves, badParam));
  QUIET("unsupported-type", s.run("cudnnCTCLoss", halves));
}

TEST_CASE("objects that are never destroyed are counted by where they were made") {
  Scene s;
  s.call("cudnnDestroy", {s.handle});
  s.site = 1000;
  s.call("cudnnDestroyTensorDescriptor", {s.create("cudnnCreateTensorDescriptor")});
  QUIET("never-destroyed", s.end());
  for (int leak = 0; leak < 3; ++leak) s.create("cudnnCreateTensorDescriptor");
  FIRES("never-destroyed", "tensorDesc", s.end());
  SAYS("3 tensor descriptors from here", s.end());
}

TEST_CASE("the alpha of an LRN is divided by its window") {
  Scene s;
  const auto normalize = [&](int window) {
    return s.run("cudnnLRNCrossChannelForward",
                 alike(s.tensor({2, 8, 4, 4})) |
                     Named{{"normDesc", s.descriptor("LRN", "cudnnSetLRNDescriptor", {window, 1e-4, 0.75, 2.0})}});
  };
  QUIET("lrn-alpha-divided", normalize(1));
  const Found found = normalize(5);
  FIRES("lrn-alpha-divided", "normDesc", found);
  SAYS("pass 0.0005", found);
}

}  // namespace cudnncheck::test
