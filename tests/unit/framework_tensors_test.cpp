#include <deque>
#include <random>
#include <set>

#include "checker/model/layout_match.h"
#include "tests/unit/graph_scene.h"

namespace cudnncheck::test {
namespace {

const Dims sizes{4, 8, 6, 5};
const Tensor contiguous = Tensor::dense(DataType::Float, sizes);
const Tensor channelsLast = Tensor::packed(DataType::Float, Format::Nhwc, sizes);

Tensor view(const Dims& dims, const Dims& strides) { return {DataType::Float, Format::Strided, dims, strides}; }
Tensor floats(const Dims& dims) { return Tensor::dense(DataType::Float, dims); }

Argument takenFrom(std::vector<FrameworkTensor> tensors, int64_t bytes = 1 << 20) {
  static std::deque<std::vector<FrameworkTensor>> kept;
  Argument argument = device(bytes);
  argument.memory.allocator = Allocator::PyTorch;
  argument.tensors = kept.emplace_back(std::move(tensors));
  return argument;
}

Found runOn(std::string_view function, const Argument& x, const Argument& y = device()) {
  Scene scene;
  const uint64_t nchw = scene.tensor({4, 8, 6, 5});
  const Named own =
      function == "cudnnSoftmaxForward" ? Named{{"mode", 1}} : Named{{"activationDesc", scene.activation()}};
  return scene.run(function, own | Named{{"xDesc", nchw}, {"x", x}, {"yDesc", nchw}, {"y", y}});
}
Found softmaxOf(const Tensor& x) { return runOn("cudnnSoftmaxForward", takenFrom({{x}})); }

TEST_CASE("a tensor is described with its own type") {
  FIRES("wrong-tensor-type", "x", softmaxOf(Tensor::dense(DataType::BFloat16, sizes)));
  FIRES("wrong-tensor-type", "x", softmaxOf(Tensor::dense(DataType::Int32, {960})));
  SAYS(".to(torch.float32)", softmaxOf(Tensor::dense(DataType::Half, sizes)));
  QUIET("wrong-tensor-type", softmaxOf(contiguous));
  QUIET("wrong-tensor-type", softmaxOf(Tensor::dense(DataType::UInt8, {960, 4})));
  QUIET("wrong-tensor-type", softmaxOf(Tensor::dense(DataType::Half, {100000})));
  CHECK(isOtherType(Tensor::dense(DataType::Int32, {4}), Tensor::dense(DataType::Int64, {4})));
  CHECK(!isOtherType(Tensor::dense(DataType::Int32, {1}), Tensor::dense(DataType::Int64, {})));
  CHECK(!isOtherType(Tensor::dense(DataType::UInt32, {4}), Tensor::dense(DataType::Int32, {4})));
}

TEST_CASE("one wrong description is one finding") {
  const Tensor halves = Tensor::dense(DataType::Half, sizes);
  CHECK(summary(runOn("cudnnSoftmaxForward", takenFrom({{halves}}, 1920), takenFrom({{halves}}, 1920))) ==
        "wrong-tensor-type(x,y)");
  CHECK(summary(runOn("cudnnSoftmaxForward", takenFrom({{floats({1, 8, 6, 5})}}, 960))) == "buffer-too-small(x)");
}

TEST_CASE("a tensor is described with its own strides") {
  FIRES("wrong-tensor-layout", "x", softmaxOf(channelsLast));
  FIRES("wrong-tensor-layout", "x", softmaxOf(view(sizes, {432, 54, 9, 1})));
  FIRES("wrong-tensor-layout", "x", softmaxOf(view(sizes, {0, 0, 0, 0})));
  FIRES("wrong-tensor-layout", "x", softmaxOf(floats({2, 8, 6, 5})));
  QUIET("wrong-tensor-layout", softmaxOf(floats({32, 30})));
  QUIET("wrong-tensor-layout", softmaxOf(floats({9, 8, 6, 5})));
  QUIET("wrong-tensor-layout", softmaxOf(view({8, 4, 5, 6}, {30, 240, 1, 5})));
  QUIET("wrong-tensor-layout", softmaxOf(floats({8, 6, 5})));
  QUIET("wrong-tensor-layout", runOn("cudnnSoftmaxForward", takenFrom({{contiguous}, {channelsLast}})));
}

TEST_CASE("an element-wise operation takes any one order") {
  const auto activate = [](const Tensor& x, const Tensor& y) {
    return runOn("cudnnActivationForward", takenFrom({{x}}), takenFrom({{y}}));
  };
  QUIET("wrong-tensor-layout", activate(channelsLast, channelsLast));
  FIRES("wrong-tensor-layout", "x", activate(channelsLast, contiguous));
  FIRES("wrong-tensor-layout", "x", activate(view(sizes, {432, 54, 9, 1}), view(sizes, {432, 54, 9, 1})));
}

TEST_CASE("dimensions of equal size") {
  const Dims cube{2, 8, 8, 8};
  CHECK(matchLayouts(floats(cube), Tensor::packed(DataType::Float, Format::Nhwc, cube)) == LayoutMatch::OtherOrder);
  CHECK(matchLayouts(Tensor::packed(DataType::Float, Format::Nhwc, cube), floats(cube)) == LayoutMatch::Fits);
  CHECK(matchLayouts(view(cube, {512, 64, 1, 8}), floats(cube)) == LayoutMatch::Fits);
  CHECK(matchLayouts(floats({4, 8, 30, 1}), channelsLast) == LayoutMatch::OtherOrder);
  CHECK(matchLayouts(floats({120, 8}), channelsLast) == LayoutMatch::Fits);
}

std::set<int64_t> offsetsOf(const Tensor& tensor) {
  std::set<int64_t> offsets{0};
  for (size_t axis = 0; axis < tensor.rank(); ++axis)
    for (const int64_t start : std::set(offsets))
      for (int64_t index = 1; index < tensor.dims[axis]; ++index) offsets.insert(start + index * tensor.strides[axis]);
  return offsets;
}

TEST_CASE("any transposed part of a slice fits it, and nothing that reaches into its gaps does") {
  std::mt19937 chance(15);
  const auto upTo = [&](int64_t most) { return std::uniform_int_distribution<int64_t>(1, most)(chance); };
  for (int round = 0; round < 2000; ++round) {
    Tensor slice = floats({upTo(5), upTo(5), upTo(5)});
    for (size_t axis = 0; axis < 3; ++axis) slice.dims.set(axis, upTo(slice.dims[axis]));
    std::array<size_t, 3> order{0, 1, 2};
    std::shuffle(order.begin(), order.end(), chance);
    Tensor part = view({}, {});
    for (const size_t axis : order) part.dims.append(upTo(slice.dims[axis])), part.strides.append(slice.strides[axis]);
    const Tensor flat = floats({upTo(*slice.spanBytes() / 4)});
    const std::set<int64_t> own = offsetsOf(slice), read = offsetsOf(flat);
    INFO(describe(slice) << ", " << describe(part) << ", " << describe(flat));
    CHECK(matchLayouts(part, slice) == LayoutMatch::Fits);
    CHECK((matchLayouts(flat, slice) == LayoutMatch::Fits) ==
          std::includes(own.begin(), own.end(), read.begin(), read.end()));
  }
}

TEST_CASE("a plan that was kept for other strides") {
  GraphScene scene;
  const int64_t plan = scene.plan(scene.attentionGraph({}, false));
  const auto runWith = [&](const Dims& strides) {
    const Tensor query{DataType::Half, Format::Strided, Dims(heads), strides};
    return scene.execute(plan, {{1, takenFrom({{query, "query"}})}, {2, device()}, {3, device()}, {4, device()}});
  };
  QUIET("wrong-tensor-layout", runWith({32768, 8192, 64, 1}));
  FIRES("wrong-tensor-layout", "uid 1", runWith({32768, 64, 256, 1}));
  SAYS("pass query.contiguous(), or call torch.backends.cuda.enable_cudnn_sdp(False)", runWith({32768, 64, 256, 1}));
}

TEST_CASE("the address of a freed tensor, whose block is in use again") {
  FIRES("address-of-freed-tensor", "x", runOn("cudnnSoftmaxForward", takenFrom({{contiguous, {}, true}})));
  QUIET("address-of-freed-tensor", runOn("cudnnSoftmaxForward", takenFrom({{floats({7}), {}, true}})));
}

}  // namespace
}  // namespace cudnncheck::test
