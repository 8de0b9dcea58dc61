// Versions of cuDNN with a known defect, and the arguments that bring that about.
#include "checker/rules/graph/defect_table.h"
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

constexpr Rule knownDefect{
    "known-defect",
    Severity::Warning,
    "This version of cuDNN has a known defect for these arguments",
    "The finding names the defect, its source and the version that mends it. It is a note where the defect also "
    "depends on the data, the engine or something that its source leaves open. The table is not complete.",
    "cuDNN's release notes, cudnn-frontend's guards and PyTorch's issues; docs/graph-api.md lists them",
    Reaction::CannotSee};

/// `y` is given for the forward pass.
void addConvolution(Workload& work, const Tensor& x, const Tensor& filter, const Tensor* y) {
  work.type = x.type;
  work.outputElements = y ? y->dims.product() : 0;
  work.forwardFilterElements = y ? filter.dims.product() : 0;
  work.isGrouped = x.dims[1] > filter.dims[1];
  work.convolves3d = x.rank() == 5;
  work.hasWideFilter = filter.dims[2] > 1 || filter.dims[3] > 1 || filter.dims[4] > 1;
}

void addAttention(Workload& work, const Graph& graph, const AttentionGraph& attention) {
  const auto at = [&](std::optional<size_t> index) { return index ? &graph.tensors[*index] : nullptr; };
  const GraphTensor *q = at(attention.q), *k = at(attention.k), *o = at(attention.o), *dO = at(attention.dO),
                    *bias = at(attention.bias), *statistics = at(attention.statistics);
  const auto isStrided = [](const GraphTensor& tensor) {
    return !tensor.raggedOffsets && !tensor.layout.isPacked(Format::Nchw);
  };
  if (q) work.type = q->layout.type, work.batch = q->layout.dims[0], work.heads = q->layout.dims[1];
  work.keyHeads = k ? k->layout.dims[1] : work.heads;
  if (o) work.outputType = o->layout.type;
  if (bias) work.biasType = bias->layout.type;
  work.isRagged = q && q->raggedOffsets;
  work.keysAreRagged = k && k->raggedOffsets;
  work.statisticsAreRagged = statistics && statistics->raggedOffsets;
  work.gradientStridesDiffer = o && dO && o->layout.type == dO->layout.type && !o->layout.sameLayout(dO->layout);
  work.statisticsAreStrided = statistics && isStrided(*statistics);
  work.scratchIsStrided = attention.isBackward && std::ranges::any_of(graph.tensors, [&](const GraphTensor& tensor) {
                            return !tensor.isVirtual && tensor.isWritten && tensor.isRead &&
                                   tensor.layout.type == DataType::Float && isStrided(tensor);
                          });
  for (const Operation& operation : graph.operations) {
    work.isOneOperation |= operation.port("QDESC") != nullptr;
    work.isPaged |= operation.kind == BackendKind::PagedCacheLoad || operation.port("PAGE_TABLE_KDESC");
    work.hasBlockMask |= operation.port("BLOCK_MASK_DESC") != nullptr;
    work.hasDropout |= operation.kind == BackendKind::RngOperation || operation.port("DROPOUT_SEED_DESC");
    work.hasSink |= operation.port("SINK_DESC") != nullptr;
    work.hasSinkGradient |= operation.port("DSINK_DESC") != nullptr;
  }
}

Workload workloadOf(const Graph& graph) {
  Workload work{.attention = graph.attention};
  for (const Operation& operation : graph.operations) {
    if (const GraphTensor* weights =
            operation.kind == BackendKind::GroupedMatmul ? graph.tensor(operation, "WEIGHT_DESC") : nullptr)
      work.type = weights->layout.type, work.experts = weights->layout.dims[0];
    const auto ports = convolutionPorts(operation);
    if (!ports) continue;
    addConvolution(
        work, graph.tensors[ports->x->tensor].layout, graph.tensors[ports->w->tensor].layout,
        operation.kind == BackendKind::ConvolutionForward ? &graph.tensors[ports->y->tensor].layout : nullptr);
    if (operation.kind == BackendKind::ConvolutionBackwardFilter &&
        graph.tensors[ports->x->tensor].layout.isPacked(Format::Nchw))
      work.filterGradient = graph.tensors[ports->w->tensor].layout.dims;
    const auto exceedsOne = [&](Attribute attribute) { return Dims(operation.settings.list(attribute)).product() > 1; };
    work.isFusedStridedDilatedBackwardData = operation.kind == BackendKind::ConvolutionBackwardData &&
                                             graph.operations.size() > 1 && exceedsOne(Attribute::FilterStrides) &&
                                             exceedsOne(Attribute::Dilations);
  }
  if (graph.attention) addAttention(work, graph, *graph.attention);
  return work;
}

std::optional<Workload> workloadOfConvolution(const Settings& call) {
  const Tensor *x = call.tensor(arg::xDesc), *filter = call.tensor(arg::wDesc);
  const auto* convolution = call.get<Convolution>(arg::convDesc);
  if (!x || !filter || !convolution) return std::nullopt;
  Workload work{.allowsTf32 = convolution->mathType != fmaMath};
  addConvolution(work, *x, *filter, call.function->isForward() ? call.tensor(arg::yDesc) : nullptr);
  return work;
}

bool strikes(const Defect& defect, const Workload& work, int64_t version, int64_t capability) {
  const bool hasGpu = defect.gpus == Defect::Any || capability == 0 ||
                      (defect.gpus >> std::clamp<int64_t>(capability / 10, 0, 15) & 1) != 0;
  return version >= defect.since && version < defect.mendedIn && hasGpu && defect.applies(work);
}

/// Returns whether it has reported one. A capability of 0 is unknown, and makes a note of a defect of some GPUs.
bool reportDefect(const Settings& call, const Workload& work, int64_t capability, bool isBeforePlanning,
                  Findings& out) {
  const auto severityOf = [&](const Defect& defect) {
    return defect.gpus != Defect::Any && capability == 0 ? Severity::Note : defect.severity;
  };
  const Defect* gravest = nullptr;
  for (const Defect& defect : knownDefects())
    if (defect.crashesInPlanning == isBeforePlanning && strikes(defect, work, call.version, capability) &&
        (!gravest || severityOf(defect) < severityOf(*gravest)))
      gravest = &defect;
  if (!gravest || (severityOf(*gravest) == Severity::Note && !out.isNews(knownDefect))) return false;
  std::vector<std::string> fixes;
  if (gravest->mendedIn != Defect::notMended && !isBeforePlanning)
    fixes.push_back(fmt::format("use cuDNN {} or later", versionName(gravest->mendedIn)));
  if (!gravest->wayAround.empty()) fixes.emplace_back(gravest->wayAround);
  out.add(knownDefect, "cuDNN {} has a known defect, which may {}, in {}.", versionName(call.version),
          isBeforePlanning ? "crash the search for a plan" : "give wrong results", gravest->what)
      .severity(severityOf(*gravest))
      .cause(static_cast<uint64_t>(gravest - knownDefects().data()) + 1)
      .detail("Source: {}.", gravest->source)
      .fix("{}.", fmt::join(fixes, ", or "));
  return true;
}

void checkGraphOrPlan(const Call& call, Findings& out) {
  const BackendKind kind = call.graph ? targetOf(call)->kind : BackendKind::None;
  if (kind != BackendKind::Plan && kind != BackendKind::Graph) return;
  if (reportDefect(call, workloadOf(*call.graph), Dims(call[arg::descriptor].values)[PlanCapability],
                   kind == BackendKind::Graph, out))
    showGraph(*call.graph, out.blame(arg::descriptor));
}

void checkConvolution(const Settings& call, Findings& out) {
  if (const auto work = workloadOfConvolution(call); work && reportDefect(call, *work, 0, false, out))
    out.blame(arg::xDesc).show(arg::xDesc).show(arg::wDesc);
}

}  // namespace

std::vector<const Defect*> defectsOf(const Call& call, int64_t version, int64_t capability) {
  const std::optional<Workload> work = call.graph ? workloadOf(*call.graph) : workloadOfConvolution(call);
  std::vector<const Defect*> found;
  for (const Defect& defect : knownDefects())
    if (work && strikes(defect, *work, version, capability)) found.push_back(&defect);
  return found;
}

RuleSet defectRules() {
  return {
      {&knownDefect},
      {{Stage::Accepted, checkGraphOrPlan, isStep<Step::Finalize>}, {Stage::Accepted, checkConvolution, convolves}}};
}

}  // namespace cudnncheck
