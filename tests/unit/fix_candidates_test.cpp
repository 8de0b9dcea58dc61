#include "checker/model/fix_candidates.h"

#include <random>

#include "checker/model/graph/graph_recipe.h"
#include "checker/model/graph/serialised.h"
#include "checker/model/size_axes.h"
#include "tests/unit/scene.h"

namespace cudnncheck::test {
namespace {

/// Three NCHW channels of half, aligned to 2 bytes, convolved at stride 2 and then doubled.
Graph fusedConvolution() {
  const auto tensor = [](int uid, const Dims& dims, bool isVirtual = false) {
    return fmt::format(R"({{"name": "{}", "dataType": "CUDNN_DATA_HALF", "dim": {}, "stride": {}, "isVirtual": {},
        "isByValue": false, "vectCount": 1, "vectDim": -1, "ptrAlignment": 2, "reordering": ""}})",
                       uid, listed(dims), listed(Tensor::dense(DataType::Half, dims).strides), isVirtual);
  };
  const Dims output{100, 8, 40, 40};
  return parseGraph(fmt::format(R"({{"tensors": [{}, {}, {}, {}], "nodes": [
      {{"operation": "CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR", "X": "1", "W": "2", "Y": "3", "stride": [2, 2], "dilation": [1, 1]}},
      {{"operation": "CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR", "X": "3", "B": "3", "Y": "4"}}]}})",
                                tensor(1, {100, 3, 80, 80}), tensor(2, {8, 3, 1, 1}), tensor(3, output, true),
                                tensor(4, output)))
      .value();
}

Graph after(const Graph& graph, std::string_view words) {
  for (const Change& change : possibleChanges(graph))
    if (change.text.find(words) != std::string::npos) return edited(graph, change.edits);
  FAIL("no change says " << words);
  return graph;
}

Graph resized(const Graph& graph, SizeAxis::Kind kind, int64_t size) {
  const std::vector<SizeAxis> axes = sizeAxesOf(graph);
  const auto axis = std::ranges::find(axes, kind, &SizeAxis::kind);
  REQUIRE(axis != axes.end());
  return edited(graph, axis->editsFor(size));
}

}  // namespace

TEST_CASE("a change to a graph does what its words say") {
  const Graph graph = fusedConvolution();
  CHECK(after(graph, "to 16 bytes").find(1)->alignment == 16);
  CHECK(after(graph, "packed NHWC").find(4)->layout.isPacked(Format::Nhwc));
  CHECK(after(graph, "bfloat16").find(2)->layout.type == DataType::BFloat16);

  const Graph padded = after(graph, "from 3 to 8");
  CHECK((padded.find(1)->layout.dims[1] == 8 && padded.find(2)->layout.dims[1] == 8));

  const Graph alone = after(graph, "outside this graph");
  CHECK(alone.operations.size() == 1);
  CHECK(!alone.find(3)->isVirtual);
}

TEST_CASE("a graph that is built again keeps two views of one input apart, each with its vector dimension") {
  Graph graph = fusedConvolution();
  GraphTensor view = *graph.find(3);
  view.vectorCount = 4;
  Operation& doubling = graph.operations.back();
  for (const size_t input : {0, 1}) {
    view.vectorDimension = 2 + static_cast<int64_t>(input);
    doubling.ports[input].tensor = graph.add(view);
  }
  const Backend descriptor = descriptorOf(graph);
  Graph again;
  again.add(*backendOf(descriptor.find(Attribute::GraphOperations)->parts.back()));
  CHECK(again.tensor(again.operations.back(), "XDESC")->vectorDimension == 2);
  CHECK(again.tensor(again.operations.back(), "BDESC")->vectorDimension == 3);
}

TEST_CASE("a size changes in all the tensors that share it") {
  const Graph fewer = resized(fusedConvolution(), SizeAxis::Kind::Batch, 7);
  for (const int64_t uid : {1, 3, 4}) CHECK(fewer.find(uid)->layout.dims[0] == 7);
  CHECK(fewer.find(2)->layout.dims[0] == 8);

  const Graph smaller = resized(fusedConvolution(), SizeAxis::Kind::Spatial, 48);
  CHECK(smaller.find(1)->layout.dims[2] == 48);
  CHECK(smaller.find(4)->layout.dims[2] == 24);
}

TEST_CASE("a bisection ends at the limit, and gives up at once if size is not the cause") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    const auto limit = static_cast<int64_t>(64 + random() % (uint64_t{2} << round % 30));
    Bisection sizes(limit + 1 + static_cast<int64_t>(random() % 100000));
    for (int tries = 0; tries < 40 && sizes.next(); ++tries) sizes.note(*sizes.next(), *sizes.next() <= limit);
    CHECK(sizes.largestAccepted() == limit);
    CHECK(!sizes.next());
  }
  Bisection hopeless(1000);
  hopeless.note(*hopeless.next(), false);
  CHECK((!hopeless.next() && hopeless.largestAccepted() == 0));
}

}  // namespace cudnncheck::test
