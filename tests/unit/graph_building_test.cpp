#include "checker/model/graph/graph.h"
#include "tests/unit/graph_scene.h"

namespace cudnncheck::test {
namespace {

Found finalizeTensor(GraphScene& s, const Settings& changes, int32_t status) {
  return s.finalize(s.open(CUDNN_BACKEND_TENSOR_DESCRIPTOR, GraphScene::tensorSettings(1, images, changes)), status);
}

/// The findings when cuDNN of that version finalizes a plan for the attention.
Found planAttention(int64_t version, const CompositeAttention& shape, bool backward = false) {
  GraphScene s(version);
  return s.finalize(s.openPlan(s.attentionGraph(shape, backward)));
}

/// The findings at exit, after the heuristics have proposed nothing.
Found withoutPlan(GraphScene& s, int64_t graph, int exitStatus = 0) {
  s.propose(graph, 0);
  Found found = s.end(exitStatus);
  std::erase_if(found, [](const Finding& finding) { return finding.rule == "never-destroyed"; });
  return found;
}

}  // namespace

TEST_CASE("the table of attributes agrees with the headers") {
  size_t known = 0;
  for (const EnumMember& member : enumMembers("cudnnBackendAttributeName_t"))
    if (const auto attribute = static_cast<Attribute>(member.value); findAttributeSpec(attribute)) {
      CHECK(attributeName(attribute) == member.name);
      ++known;
    }
  CHECK(known > 220);
  for (const auto& [kind, name] : {std::pair{BackendKind::Tensor, "TENSOR"},
                                   {BackendKind::Pack, "VARIANT_PACK"},
                                   {BackendKind::Plan, "EXECUTION_PLAN"},
                                   {BackendKind::Graph, "OPERATIONGRAPH"},
                                   {BackendKind::Heuristics, "ENGINEHEUR"},
                                   {BackendKind::KernelCache, "KERNEL_CACHE"},
                                   {BackendKind::DeviceProperties, "DEVICEPROP"}})
    CHECK(enumName("cudnnBackendDescriptorType_t", static_cast<int64_t>(kind)) ==
          std::string("CUDNN_BACKEND_") + name + "_DESCRIPTOR");
  for (const auto& [mode, name] : {std::pair{PointwiseMode::Add, "ADD"},
                                   {PointwiseMode::Mul, "MUL"},
                                   {PointwiseMode::Sub, "SUB"},
                                   {PointwiseMode::Exp, "EXP"},
                                   {PointwiseMode::Log, "LOG"},
                                   {PointwiseMode::Greater, "CMP_GT"},
                                   {PointwiseMode::GreaterOrEqual, "CMP_GE"},
                                   {PointwiseMode::Index, "GEN_INDEX"},
                                   {PointwiseMode::Select, "BINARY_SELECT"}})
    CHECK(shortEnumName("cudnnPointwiseMode_t", static_cast<int64_t>(mode)) == name);
}

TEST_CASE("a refused descriptor is explained by one attribute") {
  GraphScene s;
  QUIET("attribute-missing", finalizeTensor(s, {}, 0));
  FIRES("attribute-missing", "CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT",
        finalizeTensor(s, {{CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {}}}, badParam));
  SAYS("warning: attribute-missing", finalizeTensor(s, {{CUDNN_ATTR_TENSOR_DATA_TYPE, {}}}, 0));
  FIRES("attribute-inconsistent", "CUDNN_ATTR_TENSOR_STRIDES",
        finalizeTensor(s, {{CUDNN_ATTR_TENSOR_STRIDES, {1}}}, badParam));
  QUIET("attribute-inconsistent", finalizeTensor(s, {{CUDNN_ATTR_TENSOR_STRIDES, {1}}}, 0));
  SAYS("CUDNN_ATTR_TENSOR_DIMENSIONS = [4, 32, 16, 16]", finalizeTensor(s, {}, badParam));
  CHECK(summary(finalizeTensor(s, {}, notSupported)).empty());
}

TEST_CASE("an attribute must be given as it is taken") {
  GraphScene s;
  const int64_t tensor = s.open(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
  QUIET("attribute-mistyped", s.set(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, {int64_t{5} << 32, 1, 1}));
  FIRES("attribute-mistyped", "attributeType",
        s.set(tensor, CUDNN_ATTR_TENSOR_STRIDES, {1}, badParam, CUDNN_TYPE_INT32));
  FIRES("attribute-mistyped", "elementCount", s.set(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, {1, 2}, badParam));
  SAYS("integers [4, 32]", s.set(tensor, CUDNN_ATTR_TENSOR_DIMENSIONS, {(int64_t{32} << 32) + 4, 0}));
  CHECK(s.finalize(tensor, badParam).empty());
}

TEST_CASE("a descriptor is set, then finalized, then used") {
  GraphScene s;
  const int64_t tensor = s.open(CUDNN_BACKEND_TENSOR_DESCRIPTOR, GraphScene::tensorSettings(1, images));
  const auto read = [&](int32_t status) {
    return s.call("cudnnBackendGetAttribute",
                  {tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, result(), result()}, status);
  };
  FIRES("used-before-finalize", "descriptor", read(1001));
  s.finalize(tensor);
  QUIET("used-before-finalize", read(0));
  FIRES("changed-after-finalize", "CUDNN_ATTR_TENSOR_UNIQUE_ID",
        s.set(tensor, CUDNN_ATTR_TENSOR_UNIQUE_ID, {2}, badParam));
  QUIET("changed-after-finalize", s.finalize(s.propose(s.convolutionGraph()), badParam));
  FIRES("wrong-object-kind", "CUDNN_ATTR_ENGINE_OPERATION_GRAPH",
        s.set(s.open(CUDNN_BACKEND_ENGINE_DESCRIPTOR), CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {tensor}));
}

TEST_CASE("one UID may be two views of an input, but not two tensors") {
  GraphScene s;
  const auto square = [&](const Numbers& second, int64_t resultUid) {
    return s.finalize(s.openGraph(
        {s.multiply(s.graphTensor(1, {1, 8, 16}), s.graphTensor(1, second), s.graphTensor(resultUid, {1, 8, 8}))}));
  };
  QUIET("uid-shared", square({1, 16, 8}, 2));
  FIRES("uid-shared", "uid 1", square({1, 16, 4}, 2));
  FIRES("uid-shared", "uid 1", square({1, 16, 8}, 1));
}

TEST_CASE("failing engines are quiet while a plan is found in the end") {
  GraphScene s;
  s.propose(s.convolutionGraph(), 0);
  CHECK(has(s.provisional(), "no-plan-found"));
  const int64_t again = s.convolutionGraph();
  CHECK(s.finalize(s.openPlan(again), notSupported).empty());
  s.plan(again);
  s.finalize(s.openPlan(again), badParam);
  CHECK(s.provisional().empty());
  QUIET("no-plan-found", s.end(1));
}

TEST_CASE("a program that only looks at engines wants no plan") {
  GraphScene s;
  const int64_t graph = s.convolutionGraph();
  for (const int32_t status : {0, notSupported})
    s.finalize(s.open(CUDNN_BACKEND_ENGINE_DESCRIPTOR,
                      {{CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph}}, {CUDNN_ATTR_ENGINE_GLOBAL_INDEX, {1}}}),
               status);
  QUIET("no-plan-found", s.end());
}

TEST_CASE("a program that only counts the proposals learns that there are none") {
  GraphScene s;
  const auto count = [&](int64_t proposals) {
    const int64_t heuristics =
        s.make(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
               {{CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {s.convolutionGraph()}}, {CUDNN_ATTR_ENGINEHEUR_MODE, {0}}});
    s.call("cudnnBackendGetAttribute",
           {heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, result({proposals}), nullptr});
    return s.end(1);
  };
  SECTION("none") { SAYS("error: no-plan-found", count(0)); }
  SECTION("some") { QUIET("no-plan-found", count(3)); }
}

TEST_CASE("a graph without a plan is as grave as what follows") {
  GraphScene s;
  const auto graph = [&] { return s.attentionGraph({.keySize = 60}, false); };
  s.reason =
      "{\"engineId\":1}\nWarning; Reason: odd\nWarning; Reason: outer\n\n{\"engineId\":2}\nWarning; Reason: odd\n";
  SECTION("the program's own") {
    const Found found = withoutPlan(s, graph());
    FIRES("no-plan-found", "uid 1", found);
    SAYS("warning: ", found);
    SAYS("Q of the attention (uid 1) has a head size of 60", found);
    SAYS("reason, 2 times: odd\n  fix: pad each head with zeros to 64", found);
  }
  SECTION("in a process that fails") { SAYS("error: ", withoutPlan(s, graph(), 1)); }
  SECTION("a library's") {
    s.fromLibrary = true;
    SAYS("note: ", withoutPlan(s, graph()));
  }
  SECTION("before other work") {
    s.propose(graph(), 0);
    s.run("cudnnSetTensor", {{"yDesc", s.tensor({1, 1, 1, 1})}, {"valuePtr", s.one}});
    SAYS("note: no-plan-found", s.end(1));
  }
}

TEST_CASE("the limit that a graph breaks is named") {
  GraphScene s;
  const auto fused = [&](const Settings& input, const Numbers& addend = images) {
    const Settings last{{CUDNN_ATTR_TENSOR_STRIDES, {8192, 1, 512, 32}}};
    const auto changed = [&](Settings changes) { return changes.insert(last.begin(), last.end()), changes; };
    const int64_t between = s.graphTensor(3, images, changed(isVirtual));
    return s.graph(
        {s.convolve(s.graphTensor(1, images, changed(input)),
                    s.graphTensor(2, filters, {{CUDNN_ATTR_TENSOR_STRIDES, {288, 1, 96, 32}}}), between),
         s.pointwise(CUDNN_POINTWISE_ADD, between, s.graphTensor(5, images, last), s.graphTensor(4, addend))});
  };
  CHECK(!mentions(withoutPlan(s, fused({})), "Likely reason"));
  SAYS("is virtual, but no operation writes it", withoutPlan(s, fused(isVirtual)));
  SAYS("cannot be broadcast", withoutPlan(s, fused({}, {1, 16, 1, 1})));
  SAYS("not channels-last", withoutPlan(s, fused({{CUDNN_ATTR_TENSOR_STRIDES, {8192, 256, 16, 1}}})));
  SAYS("aligned to only 2 bytes", withoutPlan(s, fused({{CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {2}}})));
  SAYS("is half, but uid 1 is float", withoutPlan(s, fused({{CUDNN_ATTR_TENSOR_DATA_TYPE, {CUDNN_DATA_FLOAT}}})));
  SAYS("is empty", withoutPlan(s, s.convolutionGraph({{CUDNN_ATTR_TENSOR_DIMENSIONS, {0, 32, 16, 16}}})));
  SAYS("stop at 256", withoutPlan(s, s.attentionGraph({.valueSize = 512}, false)));
}

TEST_CASE("a known defect needs its version and its trigger") {
  FIRES("known-defect", "descriptor", planAttention(91001, {}));
  SAYS("use cuDNN 9.10.2 or later", planAttention(91000, {}));
  QUIET("known-defect", planAttention(91002, {}));

  SAYS("warning: known-defect", planAttention(91400, {.keys = 2048, .hasWindow = true}));
  QUIET("known-defect", planAttention(91401, {.keys = 2048, .hasWindow = true}));
  QUIET("known-defect", planAttention(91400, {.keys = 1024, .hasWindow = true}));
  QUIET("known-defect", planAttention(91400, {.keys = 2048, .hasWindow = true, .isCausal = true}));

  const Settings bshd{{CUDNN_ATTR_TENSOR_STRIDES, {32768, 64, 256, 1}}};
  SAYS("other strides than O", planAttention(90500, {.gradient = bshd}, true));
  QUIET("known-defect", planAttention(90500, {}, true));
  QUIET("known-defect", planAttention(90501, {.gradient = bshd}, true));

  SAYS("note: known-defect", planAttention(91200, {.keySize = 160, .valueSize = 128}, true));
  QUIET("known-defect", planAttention(91200, {.keySize = 192, .valueSize = 128}, true));
  SAYS("no multiple of 128", planAttention(91500, {.keys = 192}, true));
  QUIET("known-defect", planAttention(91500, {.keys = 192}));
  SAYS("no multiple of 64", planAttention(8907, {.keys = 100}));
  SAYS("statistics are not packed",
       planAttention(91900, {.statistics = {{CUDNN_ATTR_TENSOR_STRIDES, {512, 1, 4, 1}}}}, true));
}

TEST_CASE("a defect of some GPUs is quiet on the others") {
  const auto planOn = [](int64_t capability) {
    GraphScene s;
    const int64_t plan = s.openPlan(s.attentionGraph({.keys = 192, .bias = Settings{}}, true));
    return s.call("cudnnBackendFinalize",
                  {Argument{.bits = static_cast<uint64_t>(plan), .values = held({0, 0, capability})}});
  };
  SAYS("pytorch/pytorch#196678", planOn(90));
  SAYS("pytorch/pytorch#196678", planOn(0));
  QUIET("known-defect", planOn(80));
}

TEST_CASE("the defects of 3-D convolution are noted in both APIs") {
  const auto classic = [](int64_t version, DataType type, int64_t side) {
    Scene s(version);
    const auto x = s.tensor({1, 8, 8, 8, 8}, type);
    const auto convolution =
        s.descriptor("Convolution", "cudnnSetConvolutionNdDescriptor",
                     {3, ints(Numbers(3, side / 2)), ints({1, 1, 1}), ints({1, 1, 1}), 1, DataType::Float});
    return s.run(
        "cudnnConvolutionForward",
        {{"xDesc", x}, {"yDesc", x}, {"wDesc", s.filter({8, 8, side, side, side}, type)}, {"convDesc", convolution}});
  };
  FIRES("known-defect", "xDesc", classic(91400, DataType::Half, 3));
  SAYS("TF32", classic(91500, DataType::Float, 3));
  QUIET("known-defect", classic(91400, DataType::Half, 1));
  QUIET("known-defect", classic(91900, DataType::Half, 3));
  GraphScene s(91400);
  const Numbers volume{1, 8, 8, 8, 8};
  SAYS("use cuDNN 9.15.0",
       s.finalize(s.openPlan(s.graph(
           {s.convolve(s.graphTensor(1, volume), s.graphTensor(2, {8, 8, 3, 3, 3}), s.graphTensor(3, volume), 3)}))));
}

}  // namespace cudnncheck::test
