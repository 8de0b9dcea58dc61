#include "checker/rules/graph/defect_table.h"

#include "tests/unit/catch.h"

namespace cudnncheck::test {
namespace {

Workload attention(bool isBackward, DataType type = DataType::BFloat16, int64_t queries = 128, int64_t keys = 128) {
  return {
      .type = type,
      .attention =
          AttentionGraph{.isBackward = isBackward, .queries = queries, .keys = keys, .keySize = 64, .valueSize = 64},
      .batch = 2,
      .heads = 4,
      .keyHeads = 4,
      .outputType = type};
}

bool applies(std::string_view words, const Workload& work) {
  return std::ranges::any_of(knownDefects(), [&](const Defect& defect) {
    return (defect.source.find(words) != std::string_view::npos || defect.what.find(words) != std::string_view::npos) &&
           defect.applies(work);
  });
}

/// The defect with these words needs the change, and nothing more.
template <class Change>
void needs(std::string_view words, Workload work, const Change& change) {
  INFO(words);
  CHECK(!applies(words, work));
  change(work);
  CHECK(applies(words, work));
}

}  // namespace

TEST_CASE("every defect has a way out, and spares ordinary attention on a current cuDNN") {
  for (const Defect& defect : knownDefects()) {
    INFO(defect.what);
    CHECK((defect.mendedIn != Defect::notMended || !defect.wayAround.empty()));
    CHECK(defect.since < defect.mendedIn);
    if (defect.mendedIn > 91900) CHECK(!(defect.applies(attention(false)) || defect.applies(attention(true))));
  }
}

TEST_CASE("a defect whose words name a kind of GPU is limited to that kind") {
  for (const Defect& defect : knownDefects()) {
    INFO(defect.what);
    if (defect.what.ends_with("on Hopper")) CHECK(defect.gpus == Defect::Hopper);
    if (defect.what.find("Blackwell") != std::string_view::npos) CHECK(defect.gpus != Defect::Any);
  }
}

TEST_CASE("each reported defect has its trigger") {
  const Workload forward = attention(false), backward = attention(true);
  const Workload decoding = attention(false, DataType::Half, 1);
  needs("#414", attention(false, DataType::Fp8E4M3, 128, 4096), [](Workload& w) { w.outputType = DataType::BFloat16; });
  needs("#1071", attention(true, DataType::BFloat16, 1), [](Workload& w) { w.batch = w.heads = 1; });
  needs("#1072", backward, [](Workload& w) { w.attention->queries = 1; });
  needs("#1083", decoding, [](Workload& w) { w.isOneOperation = w.statisticsAreRagged = true, w.keyHeads = 2; });
  needs("#3792", {.type = DataType::Fp8E4M3, .experts = 1}, [](Workload& w) { w.experts = 8; });
  needs("#3238", backward, [](Workload& w) { w.scratchIsStrided = true; });
  needs("#196678", attention(true, DataType::BFloat16, 128, 192), [](Workload& w) { w.attention->bias = 0; });
  needs("more than 2 GiB", {.type = DataType::Half, .convolves3d = true, .hasWideFilter = true},
        [](Workload& w) { w.outputElements = int64_t{1} << 31; });
  needs("2^31 elements", {}, [](Workload& w) { w.forwardFilterElements = int64_t{1} << 32; });
  needs("engine 17", {.type = DataType::Float, .filterGradient = {64, 64, 3, 3}}, [](Workload& w) {
    w.filterGradient = {64, 64, 5, 5};
  });
  needs("engine 61", {.type = DataType::Half, .isGrouped = true, .filterGradient = {64, 2, 3, 3}}, [](Workload& w) {
    w.filterGradient = {64, 1, 3, 3};
  });
  needs("engine 61", {.type = DataType::Half, .filterGradient = {32, 1, 3, 3}},
        [](Workload& w) { w.isGrouped = true; });
  needs("block mask", forward, [](Workload& w) { w.hasBlockMask = true; });
  needs("dropout and statistics", forward,
        [](Workload& w) { w.isOneOperation = w.hasDropout = true, w.attention->statistics = 0; });
  needs("a sink and ragged", backward, [](Workload& w) { w.hasSink = w.isRagged = true; });
  needs("the sink's gradient", backward, [](Workload& w) { w.hasSinkGradient = w.isRagged = true; });
  needs("fp8 for one query", decoding, [](Workload& w) { w.type = DataType::Fp8E4M3; });
  needs("a larger one for V", forward, [](Workload& w) { w.attention->valueSize = 256; });
  needs("only K and V are ragged", decoding, [](Workload& w) { w.keyHeads = 2, w.keysAreRagged = true; });
  needs("a bias in float", forward, [](Workload& w) { w.biasType = DataType::Float; });
  needs("193 to 256", backward,
        [](Workload& w) { w.isRagged = true, w.attention->keySize = 256, w.attention->valueSize = 128; });
}

}  // namespace cudnncheck::test
