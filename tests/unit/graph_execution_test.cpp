#include "tests/unit/graph_scene.h"

namespace cudnncheck::test {
namespace {

Pointers withInput(const Argument& x) { return {{1, x}, {2, device()}, {3, device()}}; }

/// Copies a tensor with these settings, of UID 1, to an ordinary one of UID 2.
Found copyFrom(GraphScene& s, const Numbers& dims, const Settings& settings, const Argument& source) {
  const int64_t plan = s.plan(
      s.graph({s.pointwise(CUDNN_POINTWISE_IDENTITY, s.graphTensor(1, dims, settings), s.graphTensor(2, dims))}));
  return s.execute(plan, {{1, source}, {2, device()}});
}

}  // namespace

TEST_CASE("each tensor of a pack is held against the plan, whose parts may be gone") {
  GraphScene s;
  const int64_t graph = s.convolutionGraph(), plan = s.plan(graph);
  s.call("cudnnBackendDestroyDescriptor", {graph});
  QUIET("buffer-too-small", s.execute(plan, withInput(device(imageBytes))));
  FIRES("buffer-too-small", "uid 1", s.execute(plan, withInput(device(imageBytes - 1))));
  SAYS("the convolution's input (uid 1) needs 65536 bytes", s.execute(plan, withInput(device(imageBytes / 2))));
  SAYS("plan for convolution, 0 bytes of workspace, built at call", s.execute(plan, withInput(device(8))));
  FIRES("host-memory-for-device", "uid 1", s.execute(plan, withInput(somewhere(Place::Host))));
  FIRES("freed-memory", "uid 1", s.execute(plan, withInput(somewhere(Place::Freed))));
  FIRES("null-pointer", "uid 1", s.execute(plan, withInput({})));
  FIRES("misaligned-pointer", "uid 1", s.execute(plan, withInput(offset(device(), 8))));
  QUIET("misaligned-pointer", s.execute(s.plan(s.convolutionGraph({{CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {8}}})),
                                        withInput(offset(device(), 8))));
  Argument far = device();
  far.memory.device = 1;
  far.memory.reachable = false;
  FIRES("memory-of-other-device", "uid 1", s.execute(plan, withInput(far)));
}

TEST_CASE("the workspace is held against the plan's need") {
  GraphScene s;
  const int64_t plan = s.plan(s.convolutionGraph(), 1024);
  const char* workspace = "CUDNN_ATTR_VARIANT_PACK_WORKSPACE";
  QUIET("buffer-too-small", s.execute(plan, withInput(device()), device(1024)));
  FIRES("buffer-too-small", workspace, s.execute(plan, withInput(device()), device(1023)));
  FIRES("null-pointer", workspace, s.execute(plan, withInput(device()), {}, badParam));
  QUIET("freed-memory", s.execute(s.plan(s.convolutionGraph()), withInput(device()), somewhere(Place::Freed)));
  const Argument shared = device();
  FIRES("overlapping-arguments", workspace, s.execute(plan, withInput(shared), offset(shared, 256)));
}

TEST_CASE("a pack has each UID of the plan once") {
  GraphScene s;
  const int64_t plan = s.plan(s.convolutionGraph());
  const Argument x = device();
  const auto withMore = [&](int64_t uid, const Argument& pointer) {
    return s.execute(plan, {{1, x}, {2, device()}, {3, device()}, {uid, pointer}});
  };
  QUIET("uid-missing", s.execute(plan, {{3, device()}, {1, x}, {2, device()}}));
  const Found mistyped = s.execute(plan, {{1, x}, {2, device()}, {4, device()}}, {}, badParam);
  FIRES("uid-missing", "uid 4", mistyped);
  CHECK(summary(mistyped) == "uid-missing(uid 3,uid 4)");
  QUIET("uid-repeated", withMore(1, x));
  FIRES("uid-repeated", "uid 1", withMore(1, device()));
  FIRES("uid-unknown", "uid 9", withMore(9, somewhere(Place::Freed)));
  CHECK(summary(withMore(9, somewhere(Place::Freed))).empty());
  QUIET("uid-unknown", withMore(9, {}));
}

TEST_CASE("a fused graph has virtual tensors, minor inputs, and inputs that it may overwrite") {
  GraphScene s;
  const int64_t between = s.graphTensor(5, images, isVirtual);
  const int64_t plan =
      s.plan(s.graph({s.convolve(s.graphTensor(1, images), s.graphTensor(2, filters), between),
                      s.pointwise(CUDNN_POINTWISE_ADD, between, s.graphTensor(4, images), s.graphTensor(3, images))}));
  const Argument x = device(), w = device(), y = device();
  QUIET("overlapping-arguments", s.execute(plan, {{1, x}, {2, w}, {3, y}, {4, y}}));
  QUIET("overlapping-arguments", s.execute(plan, {{1, x}, {2, w}, {3, x}, {4, y}}));
  FIRES("overlapping-arguments", "uid 3", s.execute(plan, {{1, x}, {2, w}, {3, offset(y, 64)}, {4, y}}));
  FIRES("overlapping-arguments", "uid 1", s.execute(plan, {{1, y}, {2, w}, {3, x}, {4, y}}));
  SAYS("warning: uid-unknown", s.execute(plan, {{1, x}, {2, w}, {3, y}, {4, y}, {5, device()}}));
  QUIET("uid-missing", s.execute(plan, {{1, x}, {2, w}, {4, y}}));
  FIRES("uid-missing", "uid 3", s.execute(plan, {{1, x}, {2, w}, {4, y}}, {}, badParam));
}

TEST_CASE("extents follow the kind of tensor") {
  GraphScene s;
  const auto needs = [&](int64_t bytes, const Settings& settings) {
    QUIET("buffer-too-small", copyFrom(s, {2, 8, 32}, settings, device(bytes)));
    FIRES("buffer-too-small", "uid 1", copyFrom(s, {2, 8, 32}, settings, device(bytes - 1)));
  };
  needs(256, {{CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_FP4_E2M1}}});
  needs(64, {{CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_BOOLEAN}}});
  needs(2048, {{CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_INT8}}, {CUDNN_ATTR_TENSOR_VECTOR_COUNT, {4}}});
  needs(512, {{CUDNN_ATTR_TENSOR_STRIDES, {0, 32, 1}}});
  const Settings ragged{{CUDNN_ATTR_TENSOR_STRIDES, {INT32_MAX, 32, 1}},
                        {CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC,
                         {s.graphTensor(3, {3, 1, 1}, {{CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_INT32}}})}}};
  QUIET("buffer-too-small", copyFrom(s, {2, 8, 32}, ragged, device(64)));
  QUIET("buffer-too-small",
        copyFrom(s, {2, 8, 32}, {{static_cast<cudnnBackendAttributeName_t>(999), {1}}}, device(64)));
  const int64_t norm = s.make(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR,
                              {{CUDNN_ATTR_OPERATION_NORM_FWD_PEER_STAT_DESCS, {s.graphTensor(1, images)}}});
  QUIET("buffer-too-small", s.execute(s.plan(s.graph({norm})), {{1, device(64)}}));
}

TEST_CASE("a tensor that is passed by value lies on the host") {
  GraphScene s;
  const Settings byValue{{CUDNN_ATTR_TENSOR_IS_BY_VALUE, {1}}, {CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_FLOAT}}};
  QUIET("host-memory-for-device", copyFrom(s, {1, 1, 1}, byValue, offset(s.one, 4)));
  FIRES("device-memory-for-host", "uid 1", copyFrom(s, {1, 1, 1}, byValue, device()));
  SAYS("set CUDNN_ATTR_TENSOR_IS_BY_VALUE", copyFrom(s, {1, 1, 1}, {}, s.one));

  const int64_t norm =
      s.plan(s.graph({s.make(CUDNN_BACKEND_OPERATION_NORM_FORWARD_DESCRIPTOR,
                             {{CUDNN_ATTR_OPERATION_NORM_FWD_EPSILON_DESC, {s.graphTensor(1, {1, 1, 1}, byValue)}}})}));
  QUIET("wrong-scalar-type", s.execute(norm, {{1, scalar(1e-5F, 1.875F)}}));
  FIRES("wrong-scalar-type", "uid 1", s.execute(norm, {{1, scalar(0.125)}}));
}

TEST_CASE("a pack may override shapes") {
  GraphScene s;
  const int64_t plan = s.plan(s.convolutionGraph());
  const auto run = [&](const Numbers& shapes, int64_t bytes) {
    const auto attribute = [](Attribute which) { return static_cast<cudnnBackendAttributeName_t>(which); };
    return s.call("cudnnBackendExecute", {s.handle, plan,
                                          s.pack(withInput(device(bytes)), {},
                                                 {{attribute(Attribute::OverriddenUids), {1}},
                                                  {attribute(Attribute::OverridingShapes), shapes},
                                                  {attribute(Attribute::OverridingStrides), {4, 8192, 256, 16, 1}}})});
  };
  QUIET("buffer-too-small", run({4, 1, 32, 16, 16}, imageBytes / 4));
  SAYS("variantPack makes it half NCHW [8, 32, 16, 16]", run({4, 8, 32, 16, 16}, imageBytes));
  QUIET("buffer-too-small", run({}, 16));
}

TEST_CASE("the tensors of a spelt-out attention have their names") {
  GraphScene s;
  const int64_t plan = s.plan(s.attentionGraph({}, true));
  Pointers pointers;
  for (int64_t uid = 1; uid <= 9; ++uid) pointers.emplace_back(uid, device(16));
  const Found found = s.execute(plan, pointers);
  for (int uid = 1; const char* name : {"Q", "K", "V", "O", "dO", "", "dQ", "dK", "dV"}) {
    SAYS(fmt::format("{} (uid {})", *name == 0 ? "the attention's statistics" : name + std::string(" of the attention"),
                     uid),
         found);
    ++uid;
  }
}

TEST_CASE("a warm-up on one buffer is right only inside a capture") {
  GraphScene s;
  const int64_t plan = s.plan(s.convolutionGraph());
  const Argument one = device(1024);
  CHECK(!summary(s.execute(plan, {{1, one}, {2, one}, {3, one}})).empty());
  s.capturing = true;
  CHECK(s.execute(plan, {{1, one}, {2, one}, {3, one}}, {}, badParam).empty());
  FIRES("buffer-too-small", "uid 1", s.execute(plan, withInput(one)));
}

TEST_CASE("a library may swallow the failure of a plan that has never run") {
  GraphScene s;
  s.fromLibrary = true;
  const int64_t plan = s.plan(s.convolutionGraph());
  QUIET("call-failed", s.execute(plan, withInput(device()), {}, badParam));
  s.execute(plan, withInput(device()));
  FIRES("call-failed", "", s.execute(plan, withInput(device()), {}, badParam));
}

TEST_CASE("a loaded plan is checked as far as its text goes") {
  GraphScene s;
  const auto load = [&](const std::string& text) {
    s.serialisedGraph = text;
    const int64_t plan =
        s.open(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, {{CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, {0}}});
    s.finalize(plan, 0, 256);
    return plan;
  };
  const int64_t known =
      load(R"({"tensors": [{"name": "1", "dataType": "CUDNN_DATA_HALF", "dim": [1, 8, 8], "stride": [64, 8, 1],
      "isVirtual": false, "isByValue": false, "vectCount": 1, "vectDim": -1, "ptrAlignment": 16, "reordering": ""}],
      "nodes": [{"operation": "CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR", "matB": "1"}]})");
  SAYS("the matmul's B (uid 1) needs 128 bytes", s.execute(known, {{1, device(64)}}, device()));
  const int64_t unknown = load(R"({"tensors": 7)");
  QUIET("host-memory-for-device", s.execute(unknown, {{1, device(64)}, {2, s.one}}, device()));
  FIRES("buffer-too-small", "CUDNN_ATTR_VARIANT_PACK_WORKSPACE", s.execute(unknown, {{1, device()}}, device(16)));
  CHECK(s.counts().loadedPlanRuns == 3);
  CHECK(s.counts().unknownPlanRuns == 2);
}

TEST_CASE("a plan belongs to one device, and to one thread at a time") {
  GraphScene s;
  const int64_t plan = s.plan(s.convolutionGraph()), other = s.plan(s.convolutionGraph());
  const auto first = s.begin("cudnnBackendExecute", {s.handle, plan, s.pack(withInput(device()))});
  s.thread = 2;
  s.handle = s.create("cudnnCreate");
  FIRES("plan-shared-by-threads", "executionPlan", s.execute(plan, withInput(device())));
  QUIET("plan-shared-by-threads", s.execute(other, withInput(device())));
  s.finish(*first);
  QUIET("plan-of-other-device", s.execute(plan, withInput(device())));
  s.currentDevice = 1;
  s.handle = s.create("cudnnCreate");
  FIRES("plan-of-other-device", "executionPlan", s.execute(plan, withInput(device())));
}

TEST_CASE("bounds are exact unless the allocation may be a pool's") {
  CHECK(device(1000).memory.boundsExactly(64));
  CHECK(device(2 << 20).memory.boundsExactly(2 << 20));
  CHECK(!device(2 << 20).memory.boundsExactly(64));
  CHECK(!offset(device(1000), 16).memory.boundsExactly(64));
  CHECK(!somewhere(Place::Device).memory.boundsExactly(64));
}

TEST_CASE("a failed run is an error if no other plan makes up for it") {
  GraphScene s;
  s.fromLibrary = true;
  const int64_t graph = s.convolutionGraph();
  s.execute(s.plan(graph), withInput(device()), {}, notSupported);
  SECTION("none does") { SAYS("error: call-failed", s.end()); }
  SECTION("the next one runs") {
    s.execute(s.plan(graph), withInput(device()));
    QUIET("call-failed", s.end());
  }
}

TEST_CASE("a plan tells whether it computes in TF32") {
  GraphScene s;
  const auto run = [&](int64_t usesTf32) {
    const int64_t plan = s.openPlan(s.convolutionGraph());
    s.call("cudnnBackendFinalize", {Argument{.bits = static_cast<uint64_t>(plan), .values = held({0, usesTf32})}});
    return s.execute(plan, withInput(device()));
  };
  QUIET("tf32-allowed", run(0));
  FIRES("tf32-allowed", "executionPlan", run(1));
}

}  // namespace cudnncheck::test
