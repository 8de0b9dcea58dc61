// Versions of cuDNN with a known defect, and the arguments that bring that about.
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

constexpr Rule knownDefect{
    "known-defect",
    Severity::Warning,
    "This version of cuDNN has a known defect for these arguments",
    "The finding names the defect, its source and the version that mends it. It is a note where the defect also "
    "depends "
    "on the GPU, the engine or something that its source leaves open. The table is not complete.",
    "cuDNN's release notes, cudnn-frontend's guards and PyTorch's issues; docs/graph-api.md lists them",
    Reaction::CannotSee};

/// What the defects depend on, of a graph or a classic convolution.
struct Workload {
  DataType type = DataType::Untyped;
  bool convolves3d = false, hasWideFilter = false, allowsTf32 = true;
  bool isFusedStridedDilatedBackwardData = false;
  std::optional<AttentionGraph> attention;
  bool isRagged = false, gradientStridesDiffer = false, statisticsAreStrided = false;

  [[nodiscard]] bool isHalfWide() const { return type == DataType::Half || type == DataType::BFloat16; }
  [[nodiscard]] bool attendsBackward() const { return attention && attention->isBackward; }
  [[nodiscard]] bool hasLooseEnd(int64_t block) const {
    return attention && attention->keys % block != 0 && !attention->masksPadding && !isRagged;
  }
};

struct Defect {
  int64_t since, mendedIn;
  Severity severity;
  std::string_view what;
  std::string_view source;
  bool (*applies)(const Workload&);
};

using enum Severity;
constexpr std::array defects{
    Defect{90800, 91500, Note, "3-D convolution in half or bfloat16, on some GPUs and for large outputs",
           "pytorch/pytorch#163539, #166643",
           [](const Workload& w) { return w.convolves3d && w.isHalfWide() && w.hasWideFilter; }},
    Defect{91002, 91600, Note, "3-D convolution in float, if the engine uses TF32", "pytorch/pytorch#167024",
           [](const Workload& w) { return w.convolves3d && w.type == DataType::Float && w.allowsTf32; }},
    Defect{0, 8907, Warning, "a fused backward-data convolution with both stride and dilation",
           "cuDNN 8.9.7 release notes", [](const Workload& w) { return w.isFusedStridedDilatedBackwardData; }},
    Defect{91000, 91002, Warning, "attention in half or bfloat16", "cudnn-frontend, sdpa_support_surface.h",
           [](const Workload& w) { return w.attention && w.isHalfWide(); }},
    Defect{91000, 91001, Warning, "attention in fp8", "cudnn-frontend, sdpa_support_surface.h",
           [](const Workload& w) { return w.attention && elementBits(w.type) == 8; }},
    Defect{91400, 91401, Warning, "attention over more than 1024 keys with a sliding window and no causal mask",
           "cudnn-frontend, sdpa_support_surface.h",
           [](const Workload& w) {
             return w.attention && w.attention->keys > 1024 && w.attention->hasLeftBound && !w.attention->hasRightBound;
           }},
    Defect{91100, 91300, Note, "backward attention with these head sizes, on Hopper",
           "cudnn-frontend 1.14.1 release notes",
           [](const Workload& w) {
             if (!w.attendsBackward()) return false;
             const int64_t keys = w.attention->keySize, values = w.attention->valueSize;
             return keys > 128 && keys <= 192 && values > 64 && values <= 128 && (keys != 192 || values != 128);
           }},
    Defect{90000, 91501, Note,
           "backward attention over a number of keys that is no multiple of 128, with no padding mask",
           "cudnn-frontend, scaled_dot_product_flash_attention.h",
           [](const Workload& w) { return w.attendsBackward() && w.hasLooseEnd(128); }},
    Defect{0, 90000, Note, "attention over a number of keys that is no multiple of 64, unless the rest is masked",
           "cudnn-frontend, scaled_dot_product_flash_attention.h", [](const Workload& w) { return w.hasLooseEnd(64); }},
    Defect{0, 90501, Warning, "backward attention whose dO has other strides than O", "pytorch/pytorch#141147",
           [](const Workload& w) { return w.gradientStridesDiffer; }},
    Defect{0, 92600, Note,
           "backward attention whose statistics are not packed as batch, head, step, on Ampere and Blackwell",
           "NVIDIA/cudnn-frontend#304",
           [](const Workload& w) { return w.attendsBackward() && w.statisticsAreStrided; }},
};

void addConvolution(Workload& work, const Tensor& x, const Tensor& filter) {
  work.type = x.type;
  work.convolves3d = x.rank() == 5;
  work.hasWideFilter = filter.dims[2] > 1 || filter.dims[3] > 1 || filter.dims[4] > 1;
}

Workload workloadOf(const Graph& graph) {
  Workload work{.attention = graph.attention};
  for (const Operation& operation : graph.operations) {
    const auto ports = convolutionPorts(operation);
    if (!ports) continue;
    addConvolution(work, graph.tensors[ports->x->tensor].layout, graph.tensors[ports->w->tensor].layout);
    const auto exceedsOne = [&](Attribute attribute) { return Dims(operation.settings.list(attribute)).product() > 1; };
    work.isFusedStridedDilatedBackwardData = operation.kind == BackendKind::ConvolutionBackwardData &&
                                             graph.operations.size() > 1 && exceedsOne(Attribute::FilterStrides) &&
                                             exceedsOne(Attribute::Dilations);
  }
  if (!graph.attention) return work;
  const auto at = [&](std::optional<size_t> index) { return index ? &graph.tensors[*index] : nullptr; };
  const GraphTensor *q = at(graph.attention->q), *o = at(graph.attention->o), *dO = at(graph.attention->dO),
                    *statistics = at(graph.attention->statistics);
  if (q) work.type = q->layout.type;
  work.isRagged = q && q->raggedOffsets;
  work.gradientStridesDiffer = o && dO && o->layout.type == dO->layout.type && !o->layout.sameLayout(dO->layout);
  work.statisticsAreStrided = statistics && !statistics->raggedOffsets && !statistics->layout.isPacked(Format::Nchw);
  return work;
}

/// Returns whether it has reported one.
bool reportDefect(const Settings& call, const Workload& work, Findings& out) {
  const Defect* gravest = nullptr;
  for (const Defect& defect : defects)
    if (call.version >= defect.since && call.version < defect.mendedIn && defect.applies(work) &&
        (!gravest || defect.severity < gravest->severity))
      gravest = &defect;
  if (!gravest || (gravest->severity == Note && !out.isNews(knownDefect))) return false;
  out.add(knownDefect, "cuDNN {} has a known defect, which may give wrong results, in {}.", versionName(call.version),
          gravest->what)
      .severity(gravest->severity)
      .cause(static_cast<uint64_t>(gravest - defects.data()) + 1)
      .detail("Source: {}.", gravest->source)
      .fix("use cuDNN {} or later.", versionName(gravest->mendedIn));
  return true;
}

void checkPlan(const Settings& call, Findings& out) {
  if (!call.graph || targetOf(call)->kind != BackendKind::Plan) return;
  if (reportDefect(call, workloadOf(*call.graph), out)) showGraph(*call.graph, out.blame(arg::descriptor));
}

void checkConvolution(const Settings& call, Findings& out) {
  const Tensor *x = call.tensor(arg::xDesc), *filter = call.tensor(arg::wDesc);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  if (!x || !filter || !convolution) return;
  Workload work{.allowsTf32 = convolution->mathType != fmaMath};
  addConvolution(work, *x, *filter);
  if (reportDefect(call, work, out)) out.blame(arg::xDesc).show(arg::xDesc).show(arg::wDesc);
}

}  // namespace

RuleSet defectRules() {
  return {{&knownDefect},
          {{Stage::Accepted, checkPlan, isStep<Step::Finalize>}, {Stage::Accepted, checkConvolution, convolves}}};
}

}  // namespace cudnncheck
