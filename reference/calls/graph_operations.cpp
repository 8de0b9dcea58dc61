// What each kind of operation in a graph computes.
#include "checker/model/graph/describe_graph.h"
#include "reference/calls/graph_fields.h"
#include "reference/device/estimate.h"

namespace cudnncheck::reference {
namespace {

enum class NormMode : int64_t { Layer, Instance, Batch, Group, RootMeanSquare };

[[noreturn]] void refuse(const Operation& operation) {
  throw Unsupported("its operation " + operation.name() + " is not covered");
}

bool isFollowed(const Operation& operation) {
  const auto isOlder = [](const AttributeSpec* spec) { return spec && !spec->isRecent; };
  return std::ranges::all_of(operation.ports, isOlder, &Port::attribute) &&
         std::ranges::all_of(operation.settings.settings, [&](const Setting& setting) {
           // The first value of each of the recent enums and flags is what was done before they came.
           return isOlder(findAttributeSpec(setting.attribute)) ||
                  (findAttributeSpec(setting.attribute) && setting.values == std::vector<int64_t>{0});
         });
}

/// A resampling's lists may be fractions, of which only whole numbers are covered.
Dims wholeNumbers(const Operation& operation, Attribute attribute) {
  const Setting* setting = operation.settings.find(attribute);
  if (!setting || setting->type != AttributeType::Fraction) return Dims(operation.settings.list(attribute));
  Dims numbers;
  for (size_t place = 0; place + 1 < setting->values.size(); place += 2)
    setting->values[place + 1] == 1 ? numbers.append(setting->values[place]) : refuse(operation);
  return numbers;
}

/// Of the last two, the one that is not the innermost in memory.
size_t sequenceAxisOf(const Tensor& layout) { return layout.strides[3] == 1 && layout.dims[3] > 1 ? 2 : 3; }

Term onlyElementOf(const Field& field, Terms& terms) { return field.at(Indices(field.dims.size(), terms.constant(0))); }

/// The shape of a normalization's statistics.
Dims rowsOf(const Operation& operation, NormMode mode, const Dims& x, const Dims& scale) {
  if (mode == NormMode::Group || mode > NormMode::RootMeanSquare || operation.port("PEER_STAT_DESCS") ||
      scale.size() != x.size())
    refuse(operation);
  Dims rows = x;
  for (size_t axis = 0; axis < x.size(); ++axis)
    if (mode == NormMode::Batch ? axis != 1 : mode == NormMode::Instance ? axis >= 2 : scale[axis] > 1)
      rows.set(axis, 1);
  return rows;
}

}  // namespace

Field unpaged(const Field& pages, size_t axisInPage, const Field& table, const Dims& dims, size_t axis) {
  if (dims.size() != 4 || table.dims.size() != 4 || pages.dims[1] != dims[1] ||
      pages.dims[5 - axisInPage] != dims[5 - axis])
    throw Unsupported("its pages do not fit their table");
  return {dims, [=](const Indices& index) {
            const Term zero = index[0].terms->constant(0);
            Indices inPages = index;
            inPages[0] = table.at({index[0], zero, quotient(index[axis], pages.dims[axisInPage]), zero});
            inPages[axisInPage] = remainder(index[axis], pages.dims[axisInPage]);
            inPages[5 - axisInPage] = index[5 - axis];
            return pages.at(inPages);
          }};
}

Arithmetic GraphFields::arithmeticOf(const Operation& operation) const {
  const Attribute computeType =
      operation.convolves() ? Attribute::ConvolutionComputeType : Attribute::MatmulComputeType;
  Arithmetic arithmetic{coarsestInput_, precisionOf(static_cast<DataType>(operation.settings.number(computeType, 0)))};
  if (arithmetic.sums == Precision::Exact) throw Unsupported("its data is of a type that is not covered");
  // Attention keeps its sums in float, but its shares go into the next product in the type of V.
  if (graph_.attention) return arithmetic;
  if (coarsestInput_ == Precision::Float && notes_.usesTensorCores) arithmetic.factors = Precision::Tf32;
  if (notes_.convertsInputs || arithmetic.sums > Precision::Float)
    arithmetic.factors = std::max(arithmetic.factors, Precision::Half);
  arithmetic.result = notes_.convertsInputs ? std::max(coarsestOutput_, Precision::Half) : coarsestOutput_;
  arithmetic.roundsPartialSums = notes_.roundsPartialSums;
  arithmetic.transforms = notes_.transforms && operation.convolves();
  return arithmetic;
}

Field GraphFields::convolutionResult(const Operation& operation, size_t tensor) {
  const auto ports = convolutionPorts(operation);
  if (!ports || isLoaded_) refuse(operation);
  const Backend& settings = operation.settings;
  const Sliding sliding{Dims(settings.list(Attribute::PrePaddings)), Dims(settings.list(Attribute::FilterStrides)),
                        Dims(settings.list(Attribute::Dilations)), settings.number(Attribute::ConvolutionMode, 0) == 0};
  const Dims& dims = graph_.tensors[tensor].layout.dims;
  const Arithmetic arithmetic = arithmeticOf(operation);
  const auto field = [&](const Port* port) { return fieldOf(port->tensor); };
  Field result = operation.kind == BackendKind::ConvolutionForward
                     ? convolution(field(ports->x), field(ports->w), dims, sliding, arithmetic)
                 : operation.kind == BackendKind::ConvolutionBackwardData
                     ? dataGradient(field(ports->y), field(ports->w), dims, sliding, arithmetic)
                     : filterGradient(field(ports->x), field(ports->y), dims, sliding, arithmetic);
  const auto scale = [&](std::string_view suffix, double otherwise) {
    const auto& attributes = findDescriptorSpec(operation.kind)->attributes;
    return realSetting(
        settings,
        std::find_if(attributes.begin(), attributes.end(), [&](const auto& any) { return any.suffix == suffix; })->id(),
        otherwise);
  };
  result = mapped(result, [alpha = scale("ALPHA", 1)](Term sum) { return alpha * sum; });
  if (scale("BETA", 0) == 0) return result;
  return addedTo(result, mapped(stored(tensor), [beta = scale("BETA", 0)](Term earlier) { return beta * earlier; }),
                 arithmetic.result);
}

Field GraphFields::pointwiseResult(const Operation& operation, const Tensor& result) {
  const Dims dims = result.dims;
  if (operation.is(PointwiseMode::Index)) {
    const auto axis = static_cast<size_t>(operation.settings.number(Attribute::PointwiseAxis, -1));
    if (axis >= dims.size()) refuse(operation);
    return {dims, [=](const Indices& index) { return index[axis]; }};
  }
  // How cuDNN rounds to an integer is not known.
  const bool keepsIntegers = operation.is(PointwiseMode::Add) || operation.is(PointwiseMode::Sub) ||
                             operation.is(PointwiseMode::Select) || operation.name().starts_with("CMP") ||
                             operation.name().starts_with("LOGICAL");
  std::vector<Field> inputs;
  for (const Port& port : operation.ports) {
    if (port.flow() != Flow::Reads) continue;
    const bool isWhole =
        precisionOf(graph_.tensors[port.tensor].layout.type) == Precision::Exact && operation.name() != "DIV";
    if (precisionOf(result.type) == Precision::Exact && !keepsIntegers && !isWhole) refuse(operation);
    inputs.push_back(fieldOf(port.tensor));
  }
  if (inputs.empty()) refuse(operation);
  return {dims, [=, this, &operation](const Indices& index) {
            Indices values;
            for (const Field& input : inputs) values.push_back(input.spreadOver(dims, index));
            return pointwise(operation.settings, isLoaded_, values);
          }};
}

Field GraphFields::reductionResult(const Operation& operation, Dims result) {
  Field x = portOf(operation, "XDESC");
  const std::string how =
      shortEnumName("cudnnReduceTensorOp_t", operation.settings.number(Attribute::ReductionOperator, -1));
  // With a sink, cudnn-frontend gives the maximum of each row the shape of all the scores. cuDNN leaves the sink out of
  // the statistics of a row that is wholly masked.
  if (graph_.attention && how == "MAX" && x.dims == result) {
    constexpr double masked = -1e30;
    result.set(3, 1);
    return mapped(maximumOf(x, result), [](Term largest) {
      return apply(Op::Only, largest, apply(Op::Greater, largest, largest.terms->constant(masked)));
    });
  }
  // Attention keeps the gradient of each head of a group in the type of K, and then adds them up.
  if (graph_.attention && x.dims[3] == result[3])
    x = mapped(x, [this](Term part) { return roundTo(coarsestInput_, part); });
  // The bias's gradient may be summed from that of the scores as it is kept for dQ: scaled, and in the type of K.
  if (graph_.attention && graph_.attention->scale && operation.port("YDESC")->tensor == graph_.attention->dBias)
    x = mapped(x, [this, scale = fieldOf(*graph_.attention->scale)](Term part) {
      return apply(Op::Widen, part, limitsOf(coarsestInput_).tiniest / onlyElementOf(scale, out_.terms));
    });
  const auto magnitude = [](Term value) { return apply(Op::Abs, value); };
  if (how == "ADD") return sumOf(x, result);
  if (how == "AVG") return meanOf(x, result);
  if (how == "MAX") return maximumOf(x, result);
  if (how == "MIN") return mapped(maximumOf(mapped(x, negated), result), negated);
  if (how == "AMAX") return maximumOf(mapped(x, magnitude), result);
  if (how == "NORM1") return sumOf(mapped(x, magnitude), result);
  refuse(operation);
}

/// It is another view of the same memory, also where no memory is used.
Field GraphFields::reshapeResult(const Operation& operation, const Tensor& result) {
  const Field x = portOf(operation, "XDESC");
  const Tensor& source = graph_.tensor(operation, "XDESC")->layout;
  // Attention only transposes, and the strides of its virtual tensors may be any.
  if (graph_.attention && source.rank() == 4 &&
      result.dims == Dims{source.dims[0], source.dims[1], source.dims[3], source.dims[2]})
    return {result.dims, [=](const Indices& index) { return x.at({index[0], index[1], index[3], index[2]}); }};
  std::vector<size_t> axes;  // of the result, for each of the source
  for (size_t axis = 0; axis < source.rank(); ++axis) {
    size_t same = 0;
    while (same < result.rank() &&
           (result.dims[same] != source.dims[axis] || result.strides[same] != source.strides[axis]))
      ++same;
    const bool isTaken = std::count(axes.begin(), axes.end(), same) != 0;
    if (source.dims[axis] > 1 && (same == result.rank() || isTaken)) refuse(operation);
    axes.push_back(source.dims[axis] > 1 ? same : SIZE_MAX);
  }
  if (source.dims.product() != result.dims.product()) refuse(operation);
  return {result.dims, [=, this](const Indices& index) {
            Indices own;
            for (const size_t axis : axes) own.push_back(axis == SIZE_MAX ? out_.terms.constant(0) : index[axis]);
            return x.at(own);
          }};
}

Field GraphFields::resampleResult(const Operation& operation, const Dims& result) {
  constexpr int64_t average = 2, maximum = 3, averageOfInside = 4, zeros = 0, negativeInfinity = 1;
  const Backend& settings = operation.settings;
  const int64_t mode = settings.number(Attribute::ResampleMode, -1),
                padding = settings.number(Attribute::ResamplePaddingMode, -1);
  const bool isCovered =
      mode == maximum ? padding == negativeInfinity : (mode == average || mode == averageOfInside) && padding == zeros;
  if (!isCovered || realSetting(settings, Attribute::ResampleAlpha, 1) != 1 ||
      realSetting(settings, Attribute::ResampleBeta, 0) != 0)
    refuse(operation);
  const Dims window = wholeNumbers(operation, Attribute::ResampleWindow);
  const Sliding sliding{wholeNumbers(operation, Attribute::ResamplePrePaddings),
                        wholeNumbers(operation, Attribute::ResampleStrides), Dims::filled(window.size(), 1)};
  return pooling(portOf(operation, "XDESC"), result, window, sliding,
                 mode == maximum   ? PoolingMode::Max
                 : mode == average ? PoolingMode::AverageWithPadding
                                   : PoolingMode::AverageWithoutPadding);
}

Field GraphFields::normalizationResult(const Operation& operation, std::string_view port) {
  const auto mode = static_cast<NormMode>(operation.settings.number(Attribute::NormalizationMode, -1));
  if (mode < NormMode::Layer) refuse(operation);
  const Field x = portOf(operation, "XDESC"), scale = portOf(operation, "SCALE_DESC"),
              bias = portOf(operation, "BIAS_DESC");
  const Dims rows = rowsOf(operation, mode, x.dims, scale.dims);
  const bool isCentred = mode != NormMode::RootMeanSquare;
  const bool isGiven = mode == NormMode::Batch && operation.settings.number(Attribute::NormalizationPhase, 0) == 0;
  if (!operation.port(isGiven ? "INV_VARIANCE_DESC" : "EPSILON_DESC")) refuse(operation);
  const Field mean = isGiven ? portOf(operation, "MEAN_DESC") : isCentred ? meanOf(x, rows) : Field{};
  const Field variance = varianceOf(x, rows, isCentred);
  Field inverse = isGiven ? portOf(operation, "INV_VARIANCE_DESC")
                          : inverseDeviation(variance, onlyElementOf(portOf(operation, "EPSILON_DESC"), out_.terms));
  if (port == "INV_VARIANCE_DESC") return inverse;
  if (port == "MEAN_DESC") return meanOf(x, rows);
  if (port == "YDESC") {
    const Field scaled = combined(standardised(x, mean, inverse), scale, operator*);
    return bias.at ? combined(scaled, bias, operator+) : scaled;
  }
  const bool isMean = port == "OUTPUT_RUNNING_MEAN_DESC";
  const Field earlier = portOf(operation, isMean ? "INPUT_RUNNING_MEAN_DESC" : "INPUT_RUNNING_VAR_DESC"),
              factor = portOf(operation, "EXP_AVG_FACTOR_DESC");
  if (!earlier.at || !factor.at || !mean.at) refuse(operation);
  const double count = static_cast<double>(x.dims.product()) / static_cast<double>(rows.product());
  return {rows, [=, this](const Indices& index) {
            return movingAverage(earlier.spreadOver(rows, index),
                                 isMean ? mean.at(index) : count / (count - 1) * variance.at(index),
                                 onlyElementOf(factor, out_.terms));
          }};
}

Field GraphFields::normalizationGradientResult(const Operation& operation, std::string_view port) {
  const auto mode = static_cast<NormMode>(operation.settings.number(Attribute::NormalizationGradientMode, -1));
  const Field x = portOf(operation, "XDESC"), dy = portOf(operation, "DYDESC"), scale = portOf(operation, "SCALE_DESC");
  const bool isCentred = mode != NormMode::RootMeanSquare;
  const Field mean = isCentred ? portOf(operation, "MEAN_DESC") : Field{},
              inverse = portOf(operation, "INV_VARIANCE_DESC");
  if (mode < NormMode::Layer || !inverse.at || (isCentred && !mean.at) ||
      inverse.dims != rowsOf(operation, mode, x.dims, scale.dims))
    refuse(operation);
  const Field standard = standardised(x, mean, inverse);
  if (port == "DXDESC") return normalizationGradient(combined(dy, scale, operator*), standard, inverse, isCentred);
  return sumOf(port == "DSCALE_DESC" ? combined(dy, standard, operator*) : dy, scale.dims);
}

Field GraphFields::attentionResult(const Operation& operation, std::string_view port) {
  const Field q = portOf(operation, "QDESC"), scale = portOf(operation, "SCALEDESC");
  const Field queries = portOf(operation, "SEQ_LEN_QDESC"), keys = portOf(operation, "SEQ_LEN_KVDESC");
  const auto sequence = [&](std::string_view data, std::string_view pages) {
    const Field field = portOf(operation, data), table = portOf(operation, pages);
    return table.at
               ? unpaged(field, 2, table, {q.dims[0], field.dims[1], table.dims[2] * field.dims[2], field.dims[3]}, 2)
               : field;
  };
  const Field k = sequence("KDESC", "PAGE_TABLE_KDESC"), v = sequence("VDESC", "PAGE_TABLE_VDESC");
  if (operation.port("BLOCK_MASK_DESC") || q.dims.size() != 4 || k.dims.size() != 4 || v.dims.size() != 4)
    refuse(operation);
  out_.reference.isPadded |= keys.at || queries.at;
  const Dims all{q.dims[0], q.dims[1], q.dims[2], std::min(k.dims[2], v.dims[2])}, rows{all[0], all[1], all[2], 1};
  const Field columns{{k.dims[0], k.dims[1], k.dims[3], all[3]}, [=](const Indices& at) {
                        return k.at({at[0], at[1], at[3], at[2]});
                      }};
  const Arithmetic arithmetic = arithmeticOf(operation);
  const Field products = matmul(q, columns, all, arithmetic, {.rows = queries});
  const Field scores{all, [=, this](const Indices& index) {
                       const Term score =
                           scale.at ? onlyElementOf(scale, out_.terms) * products.at(index) : products.at(index);
                       return keys.at ? select(apply(Op::Greater, keys.spreadOver(all, index), index[3]), score,
                                               out_.terms.constant(-infinity()))
                                      : score;
                     }};
  if (port == "STATSDESC") return logSumExp(scores, rows);
  return matmul(softmax(scores, rows, true), {{v.dims[0], v.dims[1], all[3], v.dims[3]}, v.at},
                {all[0], all[1], all[2], v.dims[3]}, arithmetic, {.depth = keys});
}

Field GraphFields::resultIn(size_t tensor) {
  const auto [writer, port] = writerOf(tensor);
  if (!writer || !findDescriptorSpec(writer->kind)) throw Unsupported("its graph is not known");
  const Operation& operation = *writer;
  for (const AttributeSpec& attribute : findDescriptorSpec(operation.kind)->attributes)
    if (attribute.part == BackendKind::Tensor && attribute.need == Need::Required && !operation.port(attribute.suffix))
      refuse(operation);
  if (!isFollowed(operation) || std::ranges::any_of(graph_.operations, &Operation::isNested))
    throw Unsupported("its " + (graph_.attention ? "attention" : operation.name()) +
                      " has settings or parts that are newer than cuDNN 9.19");
  const Tensor& result = graph_.tensors[port->tensor].layout;
  if (operation.convolves()) return convolutionResult(operation, tensor);
  switch (operation.kind) {
    case BackendKind::PointwiseOperation: return pointwiseResult(operation, result);
    case BackendKind::ReductionOperation: return reductionResult(operation, result.dims);
    case BackendKind::Reshape: return reshapeResult(operation, result);
    case BackendKind::ResampleForward: return resampleResult(operation, result.dims);
    case BackendKind::NormalizationForward: return normalizationResult(operation, port->attribute->suffix);
    case BackendKind::NormalizationBackward: return normalizationGradientResult(operation, port->attribute->suffix);
    case BackendKind::AttentionForward: return attentionResult(operation, port->attribute->suffix);
    case BackendKind::MatmulOperation: {
      const MatrixLengths lengths{portOf(operation, "GEMM_M_OVERRIDE_DESC"), portOf(operation, "GEMM_N_OVERRIDE_DESC"),
                                  portOf(operation, "GEMM_K_OVERRIDE_DESC")};
      out_.reference.isPadded |= lengths.rows.at || lengths.columns.at || lengths.depth.at;
      return matmul(portOf(operation, "ADESC"), portOf(operation, "BDESC"), result.dims, arithmeticOf(operation),
                    lengths);
    }
    case BackendKind::PagedCacheLoad:
      out_.reference.isPadded = true;
      return unpaged(portOf(operation, "CONTAINER_DESC"),
                     sequenceAxisOf(graph_.tensor(operation, "CONTAINER_DESC")->layout),
                     portOf(operation, "PAGE_TABLE_DESC"), result.dims, sequenceAxisOf(result));
    case BackendKind::RngOperation:
      if (!graph_.attention) refuse(operation);
      if (!graph_.tensors[tensor].isVirtual) return stored(tensor);
      out_.reference.hasDropout = true;  // each element of its mask is 0 or 1
      return {result.dims,
              [half = out_.terms.constant(0.5)](const Indices& /*index*/) { return apply(Op::Widen, half, half); }};
    default: refuse(operation);
  }
}

}  // namespace cudnncheck::reference
