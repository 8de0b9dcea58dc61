// Which values made cudnnBackendFinalize refuse a descriptor that has all its attributes.
#include "checker/model/convolution.h"
#include "checker/rules/graph/graph_findings.h"

namespace cudnncheck {
namespace {

constexpr Rule attributeInconsistent{
    "attribute-inconsistent", Severity::Error, "An attribute's value is out of range, or does not fit another",
    "cudnnBackendFinalize refused the descriptor. The finding names the attribute, and for an operation the tensor and "
    "the dimensions that would fit.",
    "cuDNN API reference: cudnnBackendDescriptorType_t; tests/live/test_graph_building.py"};

/// Each test returns whether it has reported, so that they chain with `||`.
class AttributeValues {
 public:
  AttributeValues(const Backend& descriptor, Findings& out) : descriptor_(descriptor), out_(out) {}

  bool isWrong(Attribute attribute, bool wrong, std::string_view but, std::string_view fix) {
    const Setting* setting = descriptor_.find(attribute);
    if (!wrong || !setting) return false;
    out_.add(attributeInconsistent, "{}, but {}.", describe(*setting), but)
        .blameNamed(attributeName(attribute))
        .fix("{}.", fix);
    return true;
  }
  bool isBelow(Attribute attribute, int64_t least) {
    const auto values = descriptor_.list(attribute);
    return isWrong(attribute, std::any_of(values.begin(), values.end(), [&](int64_t value) { return value < least; }),
                   fmt::format("each must be at least {}", least), "correct the value");
  }
  bool countIsNot(Attribute attribute, int64_t wanted, Attribute model) {
    const bool wrong = isWrong(attribute, std::ssize(descriptor_.list(attribute)) != wanted,
                               fmt::format("{} calls for {}", attributeName(model), counted(wanted, "element")),
                               "give both the same count");
    if (wrong) out_.blameNamed(attributeName(model));
    return wrong;
  }

 private:
  const Backend& descriptor_;
  Findings& out_;
};

bool explainTensor(const Backend& descriptor, Findings& out) {
  using enum Attribute;
  AttributeValues values(descriptor, out);
  const GraphTensor tensor = tensorOf(descriptor, 0);
  const int64_t rank = std::ssize(descriptor.list(Dimensions)),
                element = std::max<int64_t>(elementBytes(tensor.layout.type), 1);
  const Setting* ragged = descriptor.find(RaggedOffsets);
  const Backend* part = ragged && !ragged->parts.empty() ? backendOf(ragged->parts.front()) : nullptr;
  const Tensor offsets = part ? tensorOf(*part, 0).layout : Tensor{};
  Dims offsetDims = Dims::filled(tensor.layout.rank(), 1);
  offsetDims.set(0, plus(tensor.layout.dims[0], 1));
  return values.isWrong(Dimensions, rank > static_cast<int64_t>(Dims::capacity), "a tensor has at most 8",
                        "merge some dimensions") ||
         values.countIsNot(Strides, rank, Dimensions) || values.isBelow(Dimensions, 0) || values.isBelow(Strides, 0) ||
         values.isWrong(
             Alignment, tensor.alignment < 1 || tensor.alignment % element != 0,
             fmt::format("it must be a multiple of the {} bytes of one {}", element, typeName(tensor.layout.type)),
             "give the alignment of the tensor's pointer, which is 16 for the start of an allocation") ||
         values.isWrong(IsByValue, tensor.isByValue && tensor.layout.dims.product() > 1,
                        fmt::format("only one element can be passed by value, and the dimensions are {}",
                                    listed(tensor.layout.dims)),
                        "make every dimension 1, or keep the tensor in device memory") ||
         values.isWrong(VectorDimension, descriptor.number(VectorDimension, 0) >= rank,
                        fmt::format("the tensor has {}", counted(rank, "dimension")), "name one of them, from 0") ||
         values.isWrong(TensorType, vectorWidth(tensor.layout.type) > 1, "the graph API has no vector types",
                        "use int8, with CUDNN_ATTR_TENSOR_VECTOR_COUNT and _VECTORIZED_DIMENSION") ||
         values.isWrong(RaggedOffsets, part && offsets.type != DataType::Int32 && offsets.type != DataType::Int64,
                        "offsets are int32 or int64", "change their type") ||
         values.isWrong(RaggedOffsets, part && offsets.dims != offsetDims,
                        "there is one offset for each batch item, and one for the end",
                        "describe them as " + listed(offsetDims));
}

bool explainWindow(const Backend& descriptor, Findings& out) {
  using enum Attribute;
  AttributeValues values(descriptor, out);
  const int64_t rank = descriptor.number(SpatialDims, 0);
  if (values.isWrong(SpatialDims, rank < 1 || rank > 6, "it must be from 1 to 6", "count the dimensions after N and C"))
    return true;
  for (const Attribute list : {Dilations, FilterStrides, PrePaddings, PostPaddings})
    if (values.countIsNot(list, rank, SpatialDims) ||
        values.isBelow(list, list == Dilations || list == FilterStrides ? 1 : 0))
      return true;
  return false;
}

/// The tensors of one operation. Its tests chain as those of `AttributeValues` do.
class Shapes {
 public:
  Shapes(const Backend& descriptor, Findings& out) : out_(out) {
    graph_.add(descriptor);
    graph_.complete();
  }
  [[nodiscard]] const Operation& operation() const { return graph_.operations.front(); }
  [[nodiscard]] Dims dims(const Port* port) const { return port ? graph_.tensors[port->tensor].layout.dims : Dims{}; }
  [[nodiscard]] Tensor untyped(const Port* port) const {
    return {DataType::Untyped, Format::Strided, dims(port), graph_.tensors[port->tensor].layout.strides};
  }
  [[nodiscard]] bool hasGaps(const Port* port) const { return untyped(port).spanBytes() > dims(port).product(); }

  bool isWrong(const Port* port, bool wrong, std::string_view but, std::string_view fix) {
    if (!wrong || !port || !port->attribute) return false;
    const GraphTensor& tensor = graph_.tensors[port->tensor];
    out_.add(attributeInconsistent, "{} is {}, but {}.", subjectOf(tensor), listed(dims(port)), but)
        .blameNamed(attributeName(port->attribute->id()))
        .blameNamed(uidName(tensor.uid))
        .fix("{}.", fix);
    showGraph(graph_, out_);
    return true;
  }
  bool isNot(const Port* port, const Dims& wanted, std::string_view but) {
    if (!isWrong(port, dims(port) != wanted, but, "describe it as " + listed(wanted))) return false;
    out_.drawShape(uidName(graph_.tensors[port->tensor].uid), graph_.tensors[port->tensor].layout, wanted);
    return true;
  }
  /// If the operation has both. The more unusual one gets the blame.
  bool isUnlike(std::string_view suffix, std::string_view modelSuffix, bool inEveryRespect) {
    const Port *port = operation().port(suffix), *model = operation().port(modelSuffix);
    if (!port || !model) return false;
    const auto oddness = [&](const Port* any) {
      const GraphTensor& tensor = graph_.tensors[any->tensor];
      return std::tuple(hasGaps(any), inEveryRespect && tensor.layout.type != DataType::Float,
                        inEveryRespect ? -tensor.alignment : 0);
    };
    if (dims(port) == dims(model) && oddness(model) > oddness(port)) std::swap(port, model);
    const GraphTensor &own = graph_.tensors[port->tensor], &other = graph_.tensors[model->tensor];
    const auto differs = [&](bool wrong, std::string_view what, const std::string& has, const std::string& wanted) {
      return isWrong(port, wrong, fmt::format("its {} {}, and must be as in {}", what, has, subjectOf(other)),
                     fmt::format("give both {}", wanted));
    };
    if (isNot(port, other.layout.dims, "it must have the dimensions of " + subjectOf(other)) ||
        differs(!untyped(port).sameLayout(untyped(model)), "strides are", listed(own.layout.strides),
                "the strides " + listed(other.layout.strides)))
      return true;
    return inEveryRespect &&
           (differs(own.layout.type != other.layout.type, "type is", typeName(own.layout.type), "the type float") ||
            differs(own.alignment != other.alignment, "alignment is", std::to_string(own.alignment),
                    fmt::format("an alignment of {}", std::max(own.alignment, other.alignment))) ||
            differs(own.isVirtual != other.isVirtual, "CUDNN_ATTR_TENSOR_IS_VIRTUAL is",
                    own.isVirtual ? "true" : "false", "the same value"));
  }
  bool isNotByValue(std::string_view suffix) {
    const Port* port = operation().port(suffix);
    return isWrong(port, port && !graph_.tensors[port->tensor].isByValue, "it must be passed by value",
                   "make every dimension 1, set CUDNN_ATTR_TENSOR_IS_BY_VALUE, and give it a host pointer");
  }
  bool ranksAreNot(size_t rank, std::string_view because) {
    return std::any_of(operation().ports.begin(), operation().ports.end(), [&](const Port& port) {
      return isWrong(&port, dims(&port).size() != rank,
                     fmt::format("{} {}", because, counted(static_cast<int64_t>(rank), "dimension")),
                     "give all tensors that many, with a size of 1 for those that are added");
    });
  }
  bool ranksDiffer() {
    return !operation().ports.empty() && ranksAreNot(dims(&operation().ports.front()).size(), "the first input has");
  }

 private:
  Graph graph_;
  Findings& out_;
};

bool explainConvolution(Shapes& shapes, Findings& out) {
  const auto ports = convolutionPorts(shapes.operation());
  const Backend& settings = shapes.operation().settings;
  const auto rank = static_cast<size_t>(std::clamp<int64_t>(settings.number(Attribute::SpatialDims, 0), 0, 6)) + 2;
  if (!ports || rank == 2) return false;
  if (shapes.ranksAreNot(rank, "CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS calls for")) return true;
  const Dims x = shapes.dims(ports->x), w = shapes.dims(ports->w);
  if (shapes.isWrong(ports->w, w[1] < 1 || x[1] % w[1] != 0,
                     fmt::format("the input has {}, and this filter takes {}", counted(x[1], "channel"), w[1]),
                     fmt::format("make the filter's second dimension {}, or that divided by the groups", x[1]))) {
    if (w[rank - 1] == x[1] || w[rank - 2] == x[1])
      out.detail("Are its dimensions in another order? They are K, C, R, S in every layout.");
    return true;
  }
  Dims wanted{x[0], w[0]};
  std::vector<std::string> sums;
  for (size_t axis = 2; axis < rank; ++axis) {
    const auto setting = [&](Attribute attribute) { return Dims(settings.list(attribute))[axis - 2]; };
    const int64_t before = setting(Attribute::PrePaddings), after = setting(Attribute::PostPaddings);
    const Window window{plus(x[axis], plus(before, after)), w[axis], 0, setting(Attribute::FilterStrides),
                        setting(Attribute::Dilations)};
    if (shapes.isWrong(ports->w, window.output() == 0,
                       fmt::format("it does not fit the padded input in dimension {}", axis),
                       "add padding, or use a smaller filter or dilation"))
      return true;
    wanted.append(window.output());
    if (wanted[axis] != shapes.dims(ports->y)[axis])
      sums.push_back(fmt::format(
          "Dimension {}: 1 + ({} + {} + {} - {}) / {} = {}, from the input, both paddings, the filter and the stride.",
          axis, x[axis], before, after, window.dilatedSize(), window.stride, wanted[axis]));
  }
  if (!shapes.isNot(ports->y, wanted, "the convolution gives " + listed(wanted)))
    return shapes.isWrong(ports->w, shapes.hasGaps(ports->w), "a filter must have no gaps between its elements",
                          "copy it into a fully packed tensor");
  for (std::string& sum : sums) out.line(std::move(sum));
  if (sums.empty() || settings.find(Attribute::PrePaddings) == nullptr || settings.find(Attribute::PostPaddings))
    return true;
  out.blameNamed(attributeName(Attribute::PostPaddings))
      .fix("set CUDNN_ATTR_CONVOLUTION_POST_PADDINGS too, or describe it as {}.", listed(wanted));
  return true;
}

bool explainMatmul(Shapes& shapes) {
  const Port *left = shapes.operation().port("ADESC"), *right = shapes.operation().port("BDESC");
  const Dims a = shapes.dims(left), b = shapes.dims(right);
  if (shapes.ranksDiffer()) return true;
  if (a.size() < 2) return false;
  const size_t rows = a.size() - 2, columns = a.size() - 1;
  Dims product = a;
  product.set(columns, b[columns]);
  for (size_t axis = 0; axis < rows; ++axis) {
    product.set(axis, std::max(a[axis], b[axis]));
    const int64_t fewer = std::min(a[axis], b[axis]);
    if (shapes.isWrong(right, fewer < 1 || product[axis] % fewer != 0,
                       fmt::format("A has a batch of {} in dimension {}", a[axis], axis),
                       "make the batches equal, or one of them 1"))
      return true;
  }
  return shapes.isWrong(right, b[rows] != a[columns], fmt::format("its rows must be A's {} columns", a[columns]),
                        "describe B as K by N; a transpose is written in the strides") ||
         shapes.isNot(shapes.operation().port("CDESC"), product, "the product is " + listed(product));
}

bool explainAttention(Shapes& shapes) {
  const auto port = [&](std::string_view suffix) { return shapes.operation().port(suffix); };
  if (shapes.ranksAreNot(4, "attention takes")) return true;
  const Dims q = shapes.dims(port("QDESC")), k = shapes.dims(port("KDESC")), v = shapes.dims(port("VDESC"));
  for (const Port* shared : {port("KDESC"), port("VDESC")})
    if (const int64_t heads = shapes.dims(shared)[1];
        shapes.isWrong(shared, heads < 1 || q[1] % heads != 0, fmt::format("its heads must divide the {} of Q", q[1]),
                       "list the dimensions as batch, heads, steps and size, whatever the layout"))
      return true;
  const bool isPaged = port("PAGE_TABLE_KDESC") || port("PAGE_TABLE_VDESC");
  return (!isPaged &&
          (shapes.isNot(port("KDESC"), {q[0], k[1], k[2], q[3]}, "it must have the batch and the head size of Q") ||
           shapes.isNot(port("VDESC"), {q[0], v[1], k[2], v[3]}, "it must have the batch and the steps of K"))) ||
         shapes.isNot(port("ODESC"), {q[0], q[1], q[2], v[3]}, "it must be shaped as Q, with the head size of V") ||
         shapes.isNot(port("STATSDESC"), {q[0], q[1], q[2], 1}, "there is one for each query");
}

bool explainNormalization(Shapes& shapes, bool isForward) {
  using Pair = std::pair<const char*, const char*>;
  for (const auto& [suffix, model] : {Pair{"YDESC", "XDESC"},
                                      {"DYDESC", "XDESC"},
                                      {"DXDESC", "XDESC"},
                                      {"BIAS_DESC", "SCALE_DESC"},
                                      {"DSCALE_DESC", "SCALE_DESC"},
                                      {"DBIAS_DESC", "SCALE_DESC"}})
    if (shapes.isUnlike(suffix, model, false)) return true;
  for (const char* statistics : {"INV_VARIANCE_DESC", "INPUT_RUNNING_MEAN_DESC", "INPUT_RUNNING_VAR_DESC",
                                 "OUTPUT_RUNNING_MEAN_DESC", "OUTPUT_RUNNING_VAR_DESC"})
    if (shapes.isUnlike(statistics, "MEAN_DESC", true)) return true;
  return (isForward && (shapes.isNotByValue("EPSILON_DESC") || shapes.isNotByValue("EXP_AVG_FACTOR_DESC"))) ||
         shapes.ranksDiffer();
}

bool explainOperation(const Backend& descriptor, Findings& out) {
  Shapes shapes(descriptor, out);
  if (shapes.operation().convolves()) return explainConvolution(shapes, out);
  switch (descriptor.kind) {
    case BackendKind::MatmulOperation: return explainMatmul(shapes);
    case BackendKind::AttentionForward:
    case BackendKind::AttentionBackward: return explainAttention(shapes);
    case BackendKind::NormalizationForward: return explainNormalization(shapes, true);
    case BackendKind::NormalizationBackward: return explainNormalization(shapes, false);
    case BackendKind::Reshape: return false;
    default: return shapes.ranksDiffer();
  }
}

void checkValues(const Settings& call, Findings& out) {
  const Backend* target = targetOf(call);
  const DescriptorSpec* row = target && !target->isReady() ? findDescriptorSpec(target->kind) : nullptr;
  if (!row) return;
  if (row->role == DescriptorRole::Operation) explainOperation(*target, out);
  if (target->kind == BackendKind::Tensor) explainTensor(*target, out);
  if (target->kind == BackendKind::Convolution) explainWindow(*target, out);
  if (target->kind == BackendKind::Pack)
    AttributeValues(withAddresses(out.objectOf(arg::descriptor)), out)
        .countIsNot(Attribute::PackPointers, std::ssize(target->list(Attribute::PackUids)), Attribute::PackUids);
}

}  // namespace

RuleSet operationShapeRules() {
  return {{&attributeInconsistent}, {{Stage::Refused, checkValues, isStep<Step::Finalize>}}};
}

}  // namespace cudnncheck
