#include "checker/api/table.h"
#include "tests/unit/graph_scene.h"

namespace cudnncheck::test {
namespace {

constexpr uint64_t producer = 0x100, consumer = 0x200, signalled = 0x900;
constexpr int64_t floatBytes = 64;

class DeepScene : public GraphScene {
 public:
  DeepScene() {
    observe({EventKind::Start});
    for (const uint64_t stream : {producer, consumer}) observe({.kind = EventKind::CreateStream, .stream = stream});
  }

  Argument fresh() {
    Argument buffer = device(floatBytes);
    observe({.kind = EventKind::Allocate, .site = 500, .target = buffer.bits, .bytes = floatBytes});
    return buffer;
  }
  Found write(const Argument& buffer, int64_t bytes = floatBytes, uint64_t stream = legacyStream, uint64_t source = 0) {
    return observe({EventKind::Copy, "cuMemcpy", 600, stream, buffer.bits, source, bytes});
  }
  Argument written() {
    Argument buffer = fresh();
    write(buffer);
    observe({EventKind::AwaitAll});
    return buffer;
  }
  Found launch(std::vector<KernelPointer> pointers = {}, uint64_t stream = legacyStream, const char* name = "prelu") {
    return observe(
        {.kind = EventKind::Launch, .name = name, .site = 700, .stream = stream, .pointers = std::move(pointers)});
  }
  void use(uint64_t stream) { call("cudnnSetStream", {handle, stream}); }
  Found add(const Argument& a, const Argument& c, const Argument& beta) {
    return run("cudnnAddTensor", {{"aDesc", floats}, {"A", a}, {"cDesc", floats}, {"C", c}, {"beta", beta}});
  }
  Found copy(const Argument& a) { return add(a, fresh(), zero); }

  const uint64_t floats = tensor({1, 4, 2, 2});
};

Argument scanned(Argument buffer, Scan before, Scan after = {}) {
  static std::deque<Scans> all;
  buffer.scans = &all.emplace_back(Scans{before, after});
  return buffer;
}

}  // namespace

TEST_CASE("memory must be written before it is read") {
  DeepScene s;
  QUIET("never-written", s.copy(s.written()));
  const Argument unwritten = s.fresh(), half = s.fresh(), twin = s.written();
  s.write(twin, floatBytes, legacyStream, unwritten.bits);
  FIRES("never-written", "A", s.copy(twin));
  const Found first = s.copy(unwritten);
  FIRES("never-written", "A", first);
  CHECK(first.front().related.front().site == 500);
  QUIET("never-written", s.copy(unwritten));
  FIRES("never-written", "beta", s.add(s.written(), s.fresh(), s.one));
  s.write(half, floatBytes / 2);
  SAYS("filled with half values", s.copy(half));

  const Argument anywhere = s.fresh();
  s.launch();
  QUIET("never-written", s.copy(anywhere));
}

TEST_CASE("an input that is scaled by zero need not be written") {
  DeepScene s;
  const auto fused = [&](const Argument& alpha2) {
    const Argument y = s.fresh();
    return s.run("cudnnConvolutionBiasActivationForward",
                 {{"xDesc", s.floats},
                  {"x", s.written()},
                  {"wDesc", s.filter({4, 4, 1, 1})},
                  {"w", s.written()},
                  {"convDesc", s.convolution(0)},
                  {"alpha2", alpha2},
                  {"zDesc", s.floats},
                  {"z", y},
                  {"biasDesc", s.tensor({1, 4, 1, 1})},
                  {"bias", s.written()},
                  {"activationDesc", s.descriptor("Activation", "cudnnSetActivationDescriptor", {1, 0, 0.0})},
                  {"yDesc", s.floats},
                  {"y", y}});
  };
  QUIET("never-written", fused(s.zero));
  FIRES("never-written", "z", fused(s.one));

  const auto added = [&](const Argument& alpha2) {
    return s.run("cudnnOpTensor", {{"opTensorDesc", s.descriptor("OpTensor", "cudnnSetOpTensorDescriptor", {0, 0, 0})},
                                   {"aDesc", s.floats},
                                   {"A", s.written()},
                                   {"alpha2", alpha2},
                                   {"bDesc", s.floats},
                                   {"B", s.fresh()},
                                   {"beta", s.zero},
                                   {"cDesc", s.floats},
                                   {"C", s.fresh()}});
  };
  QUIET("never-written", added(s.zero));
  FIRES("never-written", "B", added(s.one));

  const auto inGraph = [&](double alpha2) {
    const Numbers dims{1, 8, 2, 2};
    const int64_t adding = s.make(
        CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
        {{CUDNN_ATTR_POINTWISE_MODE, {CUDNN_POINTWISE_ADD}}, {CUDNN_ATTR_POINTWISE_MATH_PREC, {CUDNN_DATA_FLOAT}}});
    const int64_t add = s.make(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                               {{CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {adding}},
                                {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {s.graphTensor(1, dims)}},
                                {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {s.graphTensor(2, dims)}},
                                {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {s.graphTensor(3, dims)}},
                                {CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, {std::bit_cast<int64_t>(alpha2)}}});
    return s.execute(s.plan(s.graph({add})), {{1, s.written()}, {2, s.fresh()}, {3, s.fresh()}});
  };
  QUIET("never-written", inGraph(0));
  SAYS("nothing has written it", inGraph(1));
}

TEST_CASE("a gap that no element falls into is not read") {
  DeepScene s;
  const auto run = [&](int64_t stride) {
    const Argument buffer = s.fresh();
    s.write(buffer, 16);
    s.write(offset(buffer, 32), 16);
    return s.run("cudnnScaleTensor", {{"yDesc", s.strided({2, 1, 1, 4}, {stride, 4, 4, 1})}, {"y", buffer}});
  };
  QUIET("never-written", run(8));
  FIRES("never-written", "y", run(10));
}

TEST_CASE("streams race unless the program orders them") {
  DeepScene s;
  const Argument x = s.fresh();
  s.write(x, floatBytes, producer);
  SECTION("the stream was never set") {
    const Found found = s.copy(x);
    FIRES("stream-race", "A", found);
    SAYS("was cudnnSetStream forgotten", found);
  }
  SECTION("our own waiting orders nothing") {
    s.observe({.kind = EventKind::Settle, .stream = producer});
    FIRES("stream-race", "handle", s.copy(x));
  }
  SECTION("an event does, in one direction") {
    s.use(consumer);
    s.observe({.kind = EventKind::Record, .stream = producer, .target = signalled});
    s.observe({.kind = EventKind::Wait, .stream = consumer, .target = signalled});
    QUIET("stream-race", s.copy(x));
    QUIET("stream-race", s.launch({{0, x.bits}}, producer));
    FIRES("stream-race", "A", s.write(x, floatBytes, producer));
  }
  SECTION("a kernel that must be the producer") {
    const Argument y = s.fresh();
    s.launch({{0, y.bits}}, producer);
    SAYS("the kernel prelu has it as parameter 0", s.copy(y));
  }
}

TEST_CASE("a handle outlives its stream") {
  DeepScene s;
  s.use(producer);
  s.observe({.kind = EventKind::DestroyStream, .stream = producer});
  FIRES("stream-destroyed", "handle", s.copy(s.written()));
  FIRES("stream-destroyed", "stream", s.run("cudnnCausalConv1dForward", {{"stream", static_cast<int64_t>(producer)}}));
  s.observe({.kind = EventKind::CreateStream, .stream = producer});
  QUIET("stream-destroyed", s.copy(s.written()));
}

TEST_CASE("a captured call needs its buffers at every launch") {
  DeepScene s;
  const Argument x = s.fresh(), y = s.fresh();
  s.use(producer);
  s.observe({.kind = EventKind::BeginCapture, .stream = producer});
  QUIET("never-written", s.add(x, y, s.zero));
  s.observe({.kind = EventKind::EndCapture, .stream = producer, .target = 0x10});
  s.observe({.kind = EventKind::Instantiate, .target = 0x20, .source = 0x10});
  s.observe({.kind = EventKind::ForgetGraph, .target = 0x10});
  const Event launch{.kind = EventKind::LaunchGraph, .stream = producer, .target = 0x20};
  QUIET("captured-buffer-freed", s.observe(launch));
  s.observe({.kind = EventKind::Free, .target = y.bits});
  FIRES("captured-buffer-freed", "C", s.observe(launch));
}

TEST_CASE("the output of a max pooling is kept for its backward pass") {
  DeepScene s;
  const Argument y = s.fresh();
  const Named shared{{"poolingDesc", s.descriptor("Pooling", "cudnnSetPooling2dDescriptor", {0, 0, 1, 1, 0, 0, 1, 1})},
                     {"xDesc", s.floats},
                     {"yDesc", s.floats},
                     {"dxDesc", s.floats},
                     {"dyDesc", s.floats},
                     {"x", s.written()}};
  s.run("cudnnPoolingForward", shared | Named{{"y", scanned(y, {}, {true, 7})}});
  s.run("cudnnPoolingForward", shared | Named{{"y", scanned(s.fresh(), {}, {true, 8})}});
  const auto backward = [&](Scan now) { return s.run("cudnnPoolingBackward", shared | Named{{"y", scanned(y, now)}}); };
  QUIET("changed-since-forward", backward({true, 7}));
  QUIET("changed-since-forward", backward({true, 8}));
  QUIET("changed-since-forward", backward({}));
  FIRES("changed-since-forward", "y", backward({true, 9}));
}

TEST_CASE("only the first call that makes a NaN is reported") {
  DeepScene s;
  const auto run = [&](Scan input) {
    return s.add(scanned(s.written(), input), scanned(s.fresh(), {}, {true, 0, 3}), s.zero);
  };
  QUIET("first-non-finite", run({true, 0, 1}));
  QUIET("first-non-finite", run({}));
  FIRES("first-non-finite", "C", run({true}));
  QUIET("first-non-finite", run({true}));
}

TEST_CASE("a scan that ends after its call is judged as of that call") {
  DeepScene s;
  const Function& add = *findFunction("cudnnAddTensor");
  const auto begin = [&] {
    s.observe({.kind = EventKind::BeginScan, .stream = legacyStream, .source = s.thread});
    CHECK(s.copy(s.written()).empty());
  };
  const auto end = [&](Scan input) {
    return s.observe(
        {.kind = EventKind::EndScan,
         .scans = {{add.param(arg::A).index, false, input}, {add.param(arg::C).index, true, {true, 0, 3}}}});
  };
  begin();
  QUIET("first-non-finite", end({true, 0, 1}));
  begin();
  FIRES("never-written", "A", s.copy(s.fresh()));
  FIRES("first-non-finite", "C", end({true}));
  begin();
  QUIET("first-non-finite", end({true}));
}

TEST_CASE("a NaN in half is a note only in a backward pass, where loss scaling may have caused it") {
  DeepScene s;
  const auto halves = s.tensor({1, 4, 2, 2}, DataType::Half);
  const auto finite = [&] { return scanned(s.written(), {true}, {true}); };
  const auto spoiled = [&] { return scanned(s.fresh(), {}, {true, 0, 3}); };
  const Named backward{{"yDesc", halves}, {"dyDesc", halves}, {"dxDesc", halves},
                       {"y", finite()},   {"dy", finite()},   {"dx", spoiled()}};
  SAYS("note: first-non-finite", s.run("cudnnSoftmaxBackward", backward));
  SAYS("warning: first-non-finite",
       s.run("cudnnSoftmaxForward", {{"xDesc", halves}, {"yDesc", halves}, {"x", finite()}, {"y", spoiled()}}));
}

TEST_CASE("a NaN whose cause has been named is not reported again") {
  DeepScene s;
  const auto data = s.tensor({1, 16, 1, 1});
  const auto finite = [&] { return scanned(s.written(), {true}, {true}); };
  const Named arguments{{"xDesc", data},
                        {"yDesc", data},
                        {"paramDesc", data},
                        {"mode", BatchNormMode::Spatial},
                        {"epsilon", 1e-5},
                        {"x", finite()},
                        {"y", finite()},
                        {"scale", finite()},
                        {"bias", finite()},
                        {"resultRunningMean", finite()},
                        {"resultRunningVariance", scanned(s.written(), {true}, {true, 0, 16})}};
  const Found found = s.run("cudnnBatchNormalizationForwardTraining", arguments);
  FIRES("variance-of-one-value", "resultRunningVariance", found);
  CHECK(text(found).find("first-non-finite") == std::string::npos);
}

TEST_CASE("lengths on the device must fit their tensors") {
  DeepScene s;
  const Settings ints32{{CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_INT32}}};
  const int64_t plan = s.plan(
      s.graph({s.make(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                      {{CUDNN_ATTR_OPERATION_MATMUL_ADESC, {s.graphTensor(1, {2, 8, 16})}},
                       {CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, {s.graphTensor(2, {2, 1, 1}, ints32)}}})}));
  const auto run = [&](const Numbers& values) {
    Argument lengths = device();
    lengths.values = held(values);
    return s.execute(plan, {{1, device()}, {2, lengths}});
  };
  QUIET("index-out-of-range", run({8, 0}));
  FIRES("index-out-of-range", "uid 2", run({8, 9}));
}

TEST_CASE("only the pages that a sequence reaches must exist") {
  DeepScene s;
  const Settings ints32{{CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_INT32}}};
  const int64_t plan = s.plan(s.graph(
      {s.make(CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR,
              {{CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC, {s.graphTensor(1, {4, 1, 16, 8})}},
               {CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC, {s.graphTensor(2, {1, 1, 1, 1}, ints32)}},
               {CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC, {s.graphTensor(3, {1, 1, 2, 1}, ints32)}}})}));
  const auto run = [&](int64_t steps) {
    Argument length = device(), table = device();
    length.values = held({steps});
    table.values = held({3, 4});
    return s.execute(plan, {{1, device()}, {2, length}, {3, table}});
  };
  QUIET("index-out-of-range", run(16));
  FIRES("index-out-of-range", "uid 3", run(17));
}

TEST_CASE("the program's own kernels") {
  DeepScene s;
  const Argument live = s.fresh();
  Argument next = offset(live, floatBytes);
  s.observe({.kind = EventKind::Allocate, .target = next.bits, .bytes = floatBytes});
  s.observe({.kind = EventKind::Free, .target = next.bits});
  QUIET("kernel-pointer", s.launch({{0, live.bits}, {1, next.bits}}));
  SECTION("with bad pointers") {
    FIRES("kernel-pointer", "1", s.launch({{1, next.bits + 4}}));
    FIRES("kernel-pointer", "2", s.launch({{2, 0x5000, true, true}}));
    QUIET("kernel-fault", s.observe({EventKind::Fault}));
  }
  SECTION("after an earlier error") {
    FIRES("kernel-pointer", "1", s.launch({{1, next.bits + 4}}));
    SECTION("which a wait has shown to be harmless") {
      s.observe({.kind = EventKind::AwaitStream, .stream = legacyStream});
      s.launch({}, legacyStream, "gather");
      FIRES("kernel-fault", "", s.observe({EventKind::Fault, "an illegal address"}));
    }
    SECTION("which may still be running") {
      s.observe({.kind = EventKind::Settle, .stream = consumer});
      s.launch({}, consumer, "gather");
      QUIET("kernel-fault", s.observe({EventKind::Fault, "an illegal address"}));
    }
  }
  SECTION("that fault") {
    s.launch({}, legacyStream, "gather");
    const Found found = s.observe({EventKind::Fault, "an illegal address"});
    FIRES("kernel-fault", "", found);
    SAYS("kernel-fault in gather", found);
    SAYS("may also have been prelu", found);
    CHECK(s.run("cudnnScaleTensor", {{"yDesc", s.floats}}, 5000).empty());
  }
}

TEST_CASE("device memory that is never freed is a note") {
  DeepScene s;
  const Argument buffer = s.fresh();
  FIRES("memory-never-freed", "", s.end());
  s.observe({.kind = EventKind::Free, .target = buffer.bits});
  QUIET("memory-never-freed", s.end());
}

TEST_CASE("without the option deep, a broken context is named as such") {
  Scene s;
  const Named arguments{{"yDesc", s.tensor({1, 1, 1, 1})}};
  QUIET("context-broken", s.run("cudnnScaleTensor", arguments));
  s.earlierFault = "an illegal address";
  FIRES("context-broken", "", s.run("cudnnScaleTensor", arguments, 5000));
}

TEST_CASE("a CTC loss writes no gradients past a sequence's length") {
  DeepScene s;
  const auto readAfterLoss = [&](const Argument& gradients, int64_t length) {
    const auto steps = s.strided({4, 2, 2}, {4, 2, 1});
    s.run("cudnnCTCLoss", {{"probsDesc", steps},
                           {"probs", s.written()},
                           {"gradientsDesc", steps},
                           {"gradients", gradients},
                           {"ctcLossDesc", s.descriptor("CTCLoss", "cudnnSetCTCLossDescriptor", {0})},
                           {"labels", ints({1, 1})},
                           {"labelLengths", ints({1, 1})},
                           {"inputLengths", ints({4, length})}});
    return s.copy(gradients);
  };
  SAYS("did not write 16 of its 64 bytes", readAfterLoss(s.fresh(), 2));
  QUIET("never-written", readAfterLoss(s.fresh(), 4));
  QUIET("never-written", readAfterLoss(s.written(), 2));
}

}  // namespace cudnncheck::test
