#include <set>

#include "checker/model/fix_candidates.h"
#include "checker/model/recipe.h"
#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

constexpr const char* forward = "cudnnConvolutionForward";
constexpr const char* workspaceQuery = "cudnnGetConvolutionForwardWorkspaceSize";
constexpr const char* search = "cudnnFindConvolutionForwardAlgorithm";
constexpr int fft = 4, winograd = 7;

Named layer(Scene& s, int64_t batch = 2, DataType type = DataType::Float) {
  return {{"xDesc", s.tensor({batch, 8, 16, 16}, type)},
          {"wDesc", s.filter({4, 8, 3, 3}, type)},
          {"convDesc", s.convolution()},
          {"yDesc", s.tensor({batch, 4, 16, 16}, type)}};
}

Named inGroups(Scene& s, int groups) {
  const auto convolution = s.convolution();
  s.call("cudnnSetConvolutionGroupCount", {convolution, groups});
  return layer(s) | Named{{"convDesc", convolution}};
}

Named answer(int algorithm, int status = 0, int mathType = 0) {
  return {{"requestedAlgoCount", 1}, {"perfResults", result({algorithm, status, 0, mathType})}};
}

std::shared_ptr<Remedy> confirmed(const std::string& argument, const std::string& change) {
  return std::make_shared<Remedy>(Remedy{1, true, "cuDNN 9.19.0", "a GPU", {change}, {{argument, "value", 0}}});
}

}  // namespace

TEST_CASE("a convolution's output size is worked out in every direction") {
  Scene s;
  const Named unpadded = layer(s) | Named{{"convDesc", s.convolution(0)}};
  FIRES("convolution-output-shape", "yDesc", s.run(forward, unpadded, badParam));
  SAYS("padding 0 gives 14, but yDesc has 16; padding 1 would fit", s.run(forward, unpadded, badParam));
  FIRES("convolution-output-shape", "dyDesc", s.run("cudnnConvolutionBackwardData", unpadded, badParam));
  SAYS("stride 2 would fit", s.run(forward, layer(s) | Named{{"yDesc", s.tensor({2, 4, 8, 8})}}, badParam));
  SAYS("pad by at least 1", s.run(forward, unpadded | Named{{"xDesc", s.tensor({2, 8, 1, 1})}}, badParam));
  FIRES("shape-mismatch", "yDesc", s.run(forward, layer(s) | Named{{"yDesc", s.tensor({3, 4, 16, 16})}}, badParam));
  FIRES("shape-mismatch", "wDesc", s.run(forward, layer(s) | Named{{"wDesc", s.filter({4, 8, 3, 3, 3})}}, badParam));
  QUIET("convolution-output-shape", s.run(forward, layer(s)));
  CHECK(summary(s.run(forward, layer(s), badParam)) == "call-failed()");
}

TEST_CASE("one bad descriptor is one mistake in every call that it spoils") {
  Scene s;
  const Named unpadded = layer(s) | Named{{"convDesc", s.convolution(0)}};
  const uint64_t cause = s.run(workspaceQuery, unpadded, badParam).front().cause;
  CHECK(cause != 0);
  CHECK(s.run("cudnnConvolutionBackwardData", unpadded, badParam).front().cause == cause);
  CHECK(s.run(forward, unpadded | Named{{"convDesc", s.convolution(2)}}, badParam).front().cause != cause);
}

TEST_CASE("channels, groups and biases") {
  Scene s;
  FIRES("convolution-channels", "wDesc", s.run(forward, layer(s) | Named{{"wDesc", s.filter({4, 3, 3, 3})}}, badParam));
  FIRES("convolution-channels", "yDesc",
        s.run(forward, layer(s) | Named{{"yDesc", s.tensor({2, 5, 16, 16})}}, badParam));
  const Named grouped = inGroups(s, 2) | Named{{"wDesc", s.filter({4, 4, 3, 3})}};
  QUIET("convolution-channels", s.run(forward, grouped));
  QUIET("group-count-ignored", s.run(forward, grouped));
  FIRES("group-count-ignored", "wDesc", s.run(forward, inGroups(s, 2)));
  CHECK(s.run(forward, grouped | Named{{"convDesc", s.convolution()}}).front().severity == Severity::Warning);
  const auto dy = s.tensor({2, 4, 16, 16});
  FIRES("bias-shape", "dbDesc", s.run("cudnnConvolutionBackwardBias", {{"dyDesc", dy}, {"dbDesc", dy}}, badParam));
  QUIET("bias-shape", s.run("cudnnConvolutionBackwardBias", {{"dyDesc", dy}, {"dbDesc", s.tensor({1, 4, 1, 1})}}));
}

TEST_CASE("types and algorithms are blamed only once cuDNN has refused") {
  Scene s;
  FIRES("type-mismatch", "wDesc",
        s.run(forward, layer(s) | Named{{"wDesc", s.filter({4, 8, 3, 3}, DataType::Half)}}, notSupported));
  QUIET("type-mismatch", s.run(forward, layer(s, 2, DataType::Half)));
  SAYS("int8 data needs int32", s.run(forward, layer(s, 2, DataType::Int8), notSupported));
  const Named dilated = layer(s) | Named{{"convDesc", s.convolution(2, 1, 2)}, {"algo", winograd}};
  FIRES("algorithm-limits", "algo", s.run(forward, dilated, notSupported));
  QUIET("algorithm-limits", s.run(forward, dilated));
  QUIET("algorithm-limits", s.run(workspaceQuery, dilated, notSupported));
  SAYS("takes no dilation", s.run(workspaceQuery, dilated, notSupported));
}

TEST_CASE("a confirmed fix replaces the general one, and overrules a suspicion that it does not touch") {
  Scene s;
  const Named dilated = layer(s) | Named{{"convDesc", s.convolution(2, 1, 2)}, {"algo", winograd}};
  s.remedy = confirmed("algo", "pass GEMM as algo");
  const Found kept = s.run(forward, dilated, notSupported);
  FIRES("algorithm-limits", "algo", kept);
  CHECK(kept.front().fix == "pass GEMM as algo. Confirmed by cuDNN 9.19.0 on a GPU.");
  s.remedy = confirmed("xDesc", "make xDesc packed NHWC");
  FIRES("unsupported-configuration", "xDesc", s.run(forward, dilated, notSupported));
  s.remedy = confirmed("xDesc", "make xDesc packed NHWC");
  QUIET("unsupported-configuration", s.run(workspaceQuery, dilated, notSupported));
  s.remedy = std::make_shared<Remedy>(Remedy{.tried = 40});
  SAYS("accepted none of 40 configurations", s.run(forward, layer(s), notSupported));
}

TEST_CASE("the search tries one change before two, and each is a real edit") {
  Scene s;
  const OwnedCall call = s.bound(forward, layer(s, 2, DataType::Half));
  const std::vector<Candidate> candidates = combinationsOf(possibleChanges(call), 2, true);
  REQUIRE(candidates.size() > 100);
  CHECK(std::is_sorted(candidates.begin(), candidates.end(),
                       [](const auto& a, const auto& b) { return a.size() < b.size(); }));
  std::set<uint64_t> seen{searchKey(call)};
  for (const Candidate& candidate : candidates) {
    OwnedCall changed(call);
    for (const Change& change : candidate)
      for (const Edit& edit : change.edits) applyEdit(edit, changed);
    INFO(candidate.front().text);
    CHECK(seen.insert(searchKey(changed)).second);
  }
}

TEST_CASE("a workspace that is too small is traced to its query") {
  Scene s;
  const Named asked = layer(s, 1);
  s.run(workspaceQuery, asked | Named{{"algo", fft}, {"sizeInBytes", result({1000})}});
  const Named larger = layer(s, 2) | Named{{"algo", fft}, {"workSpaceSizeInBytes", sizeNeeding(1000, 1800)}};
  FIRES("space-too-small", "workSpace", s.run(forward, larger, badParam));
  SAYS("xDesc was float NCHW [1, 8, 16, 16], and is now float NCHW [2, 8, 16, 16]", s.run(forward, larger, badParam));
  SAYS("for other descriptors", s.run(forward, larger, badParam));
  SAYS("Since then:", s.run(forward, larger | Named{{"convDesc", asked.at("convDesc")}}, badParam));
  QUIET("space-too-small", s.run(forward, larger | Named{{"workSpaceSizeInBytes", 1800}}));
}

TEST_CASE("an algorithm belongs to the descriptors and the math type of its search") {
  Scene s;
  s.run(search, layer(s) | answer(fft));
  QUIET("algorithm-chosen-elsewhere", s.run(forward, layer(s) | Named{{"algo", fft}}));
  QUIET("algorithm-chosen-elsewhere", s.run(forward, layer(s, 3)));
  const Named otherLayer =
      layer(s) | Named{{"algo", fft}, {"wDesc", s.filter({6, 8, 3, 3})}, {"yDesc", s.tensor({2, 6, 16, 16})}};
  QUIET("algorithm-chosen-elsewhere", s.run(forward, otherLayer));
  CHECK(summary(s.run(forward, otherLayer, notSupported)) == "call-failed()");
  const Found accepted = s.run(forward, layer(s, 3) | Named{{"algo", fft}});
  FIRES("algorithm-chosen-elsewhere", "algo", accepted);
  CHECK(summary(accepted).empty());
  CHECK(summary(s.run(forward, layer(s, 3) | Named{{"algo", fft}}, notSupported)) ==
        "algorithm-chosen-elsewhere(algo)");
  s.run(search, layer(s) | answer(1, 0, fmaMath));
  SAYS("together with CUDNN_FMA_MATH", s.run(forward, layer(s) | Named{{"algo", 1}}));
}

TEST_CASE("a search whose every entry has failed") {
  Scene s;
  const Named unpadded = layer(s) | Named{{"convDesc", s.convolution(0)}};
  FIRES("no-usable-algorithm", "yDesc", s.run(search, unpadded | answer(0, badParam)));
  QUIET("no-usable-algorithm", s.run(search, layer(s) | answer(0)));
  CHECK(summary(s.run(search, layer(s) | answer(0, notSupported))).empty());
}

TEST_CASE("advice on convolutions is given once for each site") {
  Scene s;
  const Named floats = layer(s), halves = layer(s, 2, DataType::Half);
  FIRES("non-deterministic", "algo", s.run("cudnnConvolutionBackwardFilter", floats | Named{{"algo", 3}}));
  QUIET("non-deterministic", s.run("cudnnConvolutionBackwardFilter", floats | Named{{"algo", 1}}));
  QUIET("tf32-allowed", s.run(forward, halves));
  QUIET("fast-path-missed", s.run(forward, halves));
  FIRES("fast-path-missed", "wDesc",
        s.run(forward, halves | Named{{"wDesc", s.filter({30, 8, 3, 3}, DataType::Half)},
                                      {"yDesc", s.tensor({2, 30, 16, 16}, DataType::Half)}}));
  s.site = 1000;
  FIRES("tf32-allowed", "convDesc", s.run(forward, floats));
  QUIET("tf32-allowed", s.run(forward, floats));
}

TEST_CASE("a workspace is aligned as its algorithm needs") {
  Scene s;
  const auto run = [&](int algorithm, int64_t bytes) {
    return s.run(forward, layer(s) | Named{{"algo", algorithm},
                                           {"workSpace", offset(device(), bytes)},
                                           {"workSpaceSizeInBytes", 1 << 20}});
  };
  FIRES("misaligned-pointer", "workSpace", run(fft, 4));
  QUIET("misaligned-pointer", run(fft, 8));
  FIRES("misaligned-pointer", "workSpace", run(winograd, 8));
  QUIET("misaligned-pointer", run(0, 1));
}

}  // namespace cudnncheck::test
