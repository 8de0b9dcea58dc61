#include "checker/model/fix_candidates.h"
#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

constexpr const char* training = "cudnnBatchNormalizationForwardTrainingEx";
constexpr const char* inference = "cudnnBatchNormalizationForwardInference";
constexpr const char* backward = "cudnnBatchNormalizationBackwardEx";

Named normalizationLayer(Scene& s, Format format = Format::Nhwc,
                         BatchNormMode mode = BatchNormMode::SpatialPersistent) {
  const auto data = s.tensor({4, 8, 2, 2}, DataType::Half, format);
  return {{"xDesc", data},
          {"yDesc", data},
          {"dyDesc", data},
          {"dxDesc", data},
          {"paramDesc", s.tensor({1, 8, 1, 1})},
          {"mode", mode},
          {"epsilon", 1e-5},
          {"activationDesc", s.activation()},
          {"scale", device()},
          {"savedMean", device()},
          {"savedInvVariance", device()}};
}

}  // namespace

TEST_CASE("the parameters of a normalization") {
  Scene s;
  const Named good = normalizationLayer(s);
  FIRES("normalization-parameters", "bnScaleBiasMeanVarDesc",
        s.run(inference, good | Named{{"paramDesc", s.tensor({1, 8, 1, 1}, DataType::Half)}}, badParam));
  SAYS("describe it as [1, 8, 2, 2]", s.run(inference, good | Named{{"mode", BatchNormMode::PerActivation}}, badParam));
  QUIET("normalization-parameters", s.run(inference, good));
  const auto flat = s.tensor({4, 8, 2});
  FIRES("unsupported-rank", "xDesc", s.run(inference, good | Named{{"xDesc", flat}, {"yDesc", flat}}, badParam));
  QUIET("unsupported-rank", s.run(training, good));
  FIRES("unpaired-null", "resultSaveMean", s.run(training, good | Named{{"savedMean", nullptr}}, badParam));
  FIRES("unpaired-null", "resultRunningMean", s.run(training, good | Named{{"resultRunningMean", nullptr}}));
  QUIET("unpaired-null", s.run(training, good | Named{{"savedMean", nullptr}, {"savedInvVariance", nullptr}}));
}

TEST_CASE("what a fused normalization needs") {
  Scene s;
  const Named fused{{"ops", FusedOps::Activation}};
  const Named asPosted = normalizationLayer(s, Format::Nchw, BatchNormMode::Spatial) | fused;
  FIRES("fused-normalization", "xDesc", s.run(training, asPosted, notSupported));
  SAYS("NHWC tensors and CUDNN_BATCHNORM_SPATIAL_PERSISTENT, both", s.run(training, asPosted, notSupported));
  QUIET("fused-normalization", s.run(training, normalizationLayer(s) | fused));
  const Named withTanh = normalizationLayer(s) | fused | Named{{"activationDesc", s.activation(ActivationMode::Tanh)}};
  FIRES("unsupported-activation", "activationDesc", s.run(training, withTanh, notSupported));
  QUIET("unsupported-activation", s.run(training, normalizationLayer(s) | fused));

  const std::vector<Change> changes = possibleChanges(s.bound(training, asPosted));
  std::vector<Candidate> candidates = combinationsOf(changes, 2, true);
  std::ranges::copy(combinationsOf(changes, 2, false), std::back_inserter(candidates));
  const auto position = [&](std::vector<Change::Kind> kinds) {
    return std::find_if(candidates.begin(), candidates.end(),
                        [&](const Candidate& candidate) {
                          return std::equal(kinds.begin(), kinds.end(), candidate.begin(), candidate.end(),
                                            [](auto kind, const Change& change) { return change.kind == kind; });
                        }) -
           candidates.begin();
  };
  CHECK(position({Change::Layout, Change::Mode}) < position({Change::Fusion}));
}

TEST_CASE("a mistake that cuDNN cannot see does not hide one that it refuses") {
  Scene s;
  const Named both = normalizationLayer(s, Format::Nchw) | Named{{"ops", FusedOps::Activation}, {"y", device(16)}};
  CHECK(summary(s.run(training, both, notSupported)) == "buffer-too-small(yData) fused-normalization(xDesc,yDesc)");
}

TEST_CASE("a normalization's backward call against its forward pass") {
  Scene s;
  const Named good = normalizationLayer(s);
  s.run(training, good);
  QUIET("backward-differs-from-forward", s.run(backward, good | Named{{"mode", BatchNormMode::Spatial}}));
  FIRES("backward-differs-from-forward", "mode", s.run(backward, good | Named{{"mode", BatchNormMode::PerActivation}}));
  FIRES("backward-differs-from-forward", "bnOps", s.run(backward, good | Named{{"ops", FusedOps::Activation}}));
  FIRES("backward-differs-from-forward", "epsilon", s.run(backward, good | Named{{"epsilon", 1e-3}}));
  const Named otherInput{{"xDesc", s.tensor({4, 3, 2, 2}, DataType::Half)}};
  SAYS("The forward pass is cudnnBatchNormalizationForwardTrainingEx at call", s.run(backward, good | otherInput));
  QUIET("backward-differs-from-forward", s.run(backward, good | Named{{"epsilon", 1e-3}, {"scale", device()}}));
  const Named swapped{{"savedMean", good.at("savedInvVariance")}, {"savedInvVariance", good.at("savedMean")}};
  FIRES("saved-statistics-swapped", "savedMean", s.run(backward, good | swapped));
  QUIET("saved-statistics-swapped", s.run(backward, good));
}

TEST_CASE("statistics in a new allocation are not those of the pass that used its address") {
  Scene s;
  const Named first = normalizationLayer(s), otherMode{{"mode", BatchNormMode::PerActivation}};
  const Argument mean = reallocated(first.at("savedMean")), variance = reallocated(first.at("savedInvVariance"));
  const Named second = first | Named{{"savedMean", mean}, {"savedInvVariance", variance}};
  s.run(training, first);
  QUIET("backward-differs-from-forward", s.run(backward, second | otherMode));
  QUIET("saved-statistics-swapped",
        s.run(backward, first | Named{{"savedMean", variance}, {"savedInvVariance", mean}}));
  s.run(inference, first | Named{{"estimatedMean", mean}, {"estimatedVariance", variance}});
  FIRES("backward-after-inference", "savedMean", s.run(backward, second));
  QUIET("backward-after-inference", s.run(backward, second | Named{{"savedMean", reallocated(mean)}}));
  s.run(training, second);
  FIRES("backward-differs-from-forward", "mode", s.run(backward, second | otherMode));
}

TEST_CASE("a saved forward pass shares its buffers with the backward call, though another layer is its example") {
  Scene s;
  s.site = 1;
  Named layer = normalizationLayer(s);
  for (int round = 0; round < 4; ++round) {
    layer = layer | Named{{"scale", device()}, {"savedMean", device()}, {"savedInvVariance", device()}};
    s.run(training, layer);
  }
  const OwnedCall call = s.bound(backward, layer);
  const PastCall forward = s.history().normCall(call, arg::savedMean);
  REQUIRE(forward);
  for (const Name name : {arg::scale, arg::savedMean, arg::savedInvVariance}) {
    CHECK((*forward)[name].bits == call[name].bits);
    CHECK((*forward)[name].memory.allocation == call[name].memory.allocation);
  }
}

TEST_CASE("running statistics are no saved ones") {
  Scene s;
  const Named good = normalizationLayer(s);
  const Named running{{"estimatedMean", good.at("savedMean")}, {"estimatedVariance", good.at("savedInvVariance")}};
  s.run(inference, good | running);
  FIRES("backward-after-inference", "savedInvVariance", s.run(backward, good));
  s.run(training, good);
  s.run(inference, good | running);
  QUIET("backward-after-inference", s.run(backward, good));
}

TEST_CASE("advice on batch norm") {
  Scene s;
  FIRES("factor-like-momentum", "exponentialAverageFactor",
        s.run(training, normalizationLayer(s) | Named{{"exponentialAverageFactor", 0.99}}));
  QUIET("factor-like-momentum", s.run(training, normalizationLayer(s) | Named{{"exponentialAverageFactor", 1.0}}));
  FIRES("fast-path-missed", "xDesc", s.run(training, normalizationLayer(s, Format::Nchw)));
  QUIET("fast-path-missed", s.run(training, normalizationLayer(s, Format::Nchw, BatchNormMode::Spatial)));
  QUIET("fast-path-missed", s.run(training, normalizationLayer(s)));
}

TEST_CASE("a variance needs two values") {
  Scene s;
  const auto train = [&](const std::vector<int64_t>& dims, const Argument& runningVariance) {
    const auto data = s.tensor(dims);
    return s.run("cudnnBatchNormalizationForwardTraining",
                 normalizationLayer(s, Format::Nchw, BatchNormMode::Spatial) |
                     Named{{"xDesc", data},
                           {"yDesc", data},
                           {"resultRunningMean", runningVariance.bits ? device() : Argument{}},
                           {"resultRunningVariance", runningVariance}});
  };
  SAYS("note: variance-of-one-value", train({1, 8, 1, 1}, {}));
  FIRES("variance-of-one-value", "xDesc", train({1, 8, 1, 1}, device()));
  QUIET("variance-of-one-value", train({2, 8, 1, 1}, device()));
  QUIET("variance-of-one-value", train({1, 8, 2, 1}, device()));
}

}  // namespace cudnncheck::test
