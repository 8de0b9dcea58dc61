// Which number or enum value made cuDNN refuse a call.
#include <cmath>

#include "checker/model/updates.h"
#include "checker/rules/catalog.h"

namespace cudnncheck {
namespace {

constexpr Rule invalidValue{
    "invalid-value", Severity::Error, "A number or an enum value is outside what cuDNN accepts",
    "cuDNN refused the call, and this argument breaks a limit, alone or together with another. A descriptor whose "
    "setter failed may be half changed, so later calls that use it are not reported.",
    "cuDNN API reference: the return values of each function"};

constexpr int64_t mostElements = (int64_t{1} << 31) - 1;

std::string allowedRange(const Param& param) {
  if (param.least == param.most) return fmt::format("{:g}", param.least);
  if (std::isinf(param.most)) return fmt::format("at least {:g}", param.least);
  return fmt::format("from {:g} to {:g}", param.least, param.most);
}

void checkValue(const Param& param, const std::string& label, double value, Findings& out) {
  if (!param.enumType.empty() && !isEnumValue(param.enumType, static_cast<int64_t>(value))) {
    std::vector<std::string_view> names;
    for (const EnumMember& member : enumMembers(param.enumType)) names.push_back(member.name);
    out.add(invalidValue, "{} is {}, which is no {}.", label, value, param.enumType).blame(param);
    if (names.size() <= 8)
      out.fix("pass one of {}.", fmt::join(names, ", "));
    else
      out.fix("pass a constant of that type, such as {}, and check the order of the arguments.", names.front());
  } else if (!param.allows(value) && !std::isinf(param.least)) {
    out.add(invalidValue, "{} is {}, but must be {}.", label, value, allowedRange(param)).blame(param);
    if (value == 0 && param.least == 1 && std::isinf(param.most))
      out.fix("make {} at least 1; if the data really is empty, skip the operation.", label);
    else
      out.fix("make {} {}.", label, allowedRange(param));
  }
}

void checkLimits(const Call& call, Findings& out) {
  for (const Param& param : call.params()) {
    const Argument& argument = call[param];
    if (param.role == Role::Number || param.role == Role::Enum) {
      const bool isReal = param.type == CType::Float || param.type == CType::Double;
      checkValue(param, std::string(param.name.text),
                 isReal ? argument.real() : static_cast<double>(argument.integer()), out);
    }
    if (param.role != Role::HostArray) continue;
    const size_t before = out.all().size();
    for (size_t index = 0; index < argument.values.size() && out.all().size() == before; ++index)
      checkValue(param, fmt::format("{}[{}]", param, index), static_cast<double>(argument.values[index]), out);
    if (out.all().size() != before) out.show(param);
  }
}

void checkTensorAsAWhole(const Call& call, Findings& out) {
  Object wanted;
  call.function->update(call, wanted);
  const Tensor& tensor = std::get<Tensor>(wanted.contents);
  const bool listsDims = call.has("dimA");
  const Param& dims = listsDims ? call.param("dimA") : call.param("c");
  const bool isVector = vectorWidth(tensor.type) > 1;
  for (size_t axis = 0; axis < tensor.rank() && tensor.format == Format::Strided; ++axis) {
    if (tensor.strides[axis] != 0 || tensor.dims[axis] == 1) continue;
    const Param& stride = listsDims ? call.param("strideA") : call.params()[call.param("nStride").index + axis];
    out.add(invalidValue, "Dimension {} has size {} and stride 0.", axis, tensor.dims[axis])
        .blame(stride)
        .fix("to broadcast, give that dimension size 1.");
    return;
  }
  if (tensor.dims[1] % vectorWidth(tensor.type) != 0)
    out.add(invalidValue, "{} needs a multiple of {} channels, but there are {}.", typeName(tensor.type),
            vectorWidth(tensor.type), tensor.dims[1])
        .blame(dims)
        .fix("pad the channels to {}.", (tensor.dims[1] / vectorWidth(tensor.type) + 1) * vectorWidth(tensor.type));
  else if (call.has("format") && isVector != (tensor.format == Format::NchwVectC))
    out.add(invalidValue, "format is {}, but dataType is {}.", enumName("cudnnTensorFormat_t", call.integer("format")),
            typeName(tensor.type))
        .blame("format")
        .blame("dataType")
        .fix("use CUDNN_TENSOR_NCHW_VECT_C with the vector types, and only with them.");
  else if (const auto bytes = tensor.spanBytes(); bytes && *bytes / elementBytes(tensor.type) > mostElements)
    out.add(invalidValue, "{} spans more than {} elements, the most that a descriptor can hold.", describe(tensor),
            mostElements)
        .blame(listsDims ? dims : call.param("n"))
        .fix("split the batch, or use the graph API, whose dimensions are 64-bit.");
}

void checkRnnSettings(const Call& call, Findings& out) {
  const int64_t hidden = call.integer("hiddenSize");
  const int64_t projection = call.integer("projSize");
  const auto type = call.choice<DataType>("dataType");
  const auto precision = call.choice<DataType>("mathPrec");
  const bool narrow = type == DataType::Half || type == DataType::BFloat16;
  const bool standard = call.integer("algo") == 0;
  if (!narrow && type != DataType::Float && type != DataType::Double)
    out.add(invalidValue, "dataType is {}, but an RNN needs a floating-point type.", typeName(type))
        .blame("dataType")
        .fix("use half, bfloat16, float or double.");
  else if (precision != (narrow ? DataType::Float : type) && (type != DataType::Half || precision != type))
    out.add(invalidValue, "mathPrec is {}, which does not go with {} data.", typeName(precision), typeName(type))
        .blame("mathPrec")
        .fix("make mathPrec {}.", typeName(narrow ? DataType::Float : type));
  else if (projection > hidden ||
           (projection < hidden && (call.choice<RnnCell>("cellMode") != RnnCell::Lstm || !standard)))
    out.add(invalidValue, "projSize is {} and hiddenSize {}, but only a standard LSTM can project, and only to less.",
            projection, hidden)
        .blame("projSize")
        .fix("for no projection, make projSize {}.", hidden);
  else if (!standard && call.choice<RnnBias>("biasMode") != RnnBias::Double)
    out.add(invalidValue, "The persistent algorithms need CUDNN_RNN_DOUBLE_BIAS.")
        .blame("biasMode")
        .blame("algo")
        .fix("use CUDNN_RNN_DOUBLE_BIAS or CUDNN_RNN_ALGO_STANDARD.");
}

void checkSequenceLengths(const Call& call, Findings& out) {
  const std::vector<int64_t>& lengths = call["seqLengthArray"].values;
  if (lengths.empty()) return;
  const bool isRnn = call.has("maxSeqLength");
  const Dims dims = isRnn ? Dims{call.integer("maxSeqLength")} : call.dims("dimA");
  const int64_t steps = dims[SeqData::Time];
  const int64_t longest = *std::max_element(lengths.begin(), lengths.end());
  const bool packed = isRnn && call.choice<RnnLayout>("layout") == RnnLayout::Packed;
  const int64_t sequences = times(dims[SeqData::Batch], dims[SeqData::Beam]);
  if (longest > steps)
    out.add(invalidValue, "A sequence has length {}, but there are only {}.", longest, counted(steps, "time step"))
        .fix("describe {}, or shorten the sequence.", counted(longest, "time step"));
  else if (packed && (!std::is_sorted(lengths.rbegin(), lengths.rend()) || longest != steps || lengths.back() == 0))
    out.add(invalidValue, "The packed layout needs lengths that descend from maxSeqLength ({}) and are not 0.", steps)
        .fix("sort the batch by length and make maxSeqLength {}, or use an unpacked layout.", longest);
  else if (!isRnn && std::ssize(lengths) != sequences)
    out.add(invalidValue, "There are {}, but batch times beam is {}.", counted(std::ssize(lengths), "length"),
            sequences)
        .blame("seqLengthArraySize")
        .fix("pass {}.", counted(sequences, "length"));
  else
    return;
  out.blame("seqLengthArray").show("seqLengthArray");
}

void checkClipRange(const Call& call, Findings& out) {
  if (call.real("lclip") <= call.real("rclip")) return;
  out.add(invalidValue, "lclip is {} and rclip {}, which is no range.", call.real("lclip"), call.real("rclip"))
      .blame("lclip")
      .blame("rclip")
      .fix("make lclip at most rclip.");
}

template <Update... setters>
bool setsWith(const Function& function) {
  return ((function.update == setters) || ...);
}

}  // namespace

RuleSet valueRules() {
  return {{&invalidValue},
          {{Stage::Refused, checkLimits},
           {Stage::LastResort, checkTensorAsAWhole, setsWith<updates::tensor4d, updates::tensorNd>},
           {Stage::LastResort, checkRnnSettings, setsWith<updates::rnn>},
           {Stage::LastResort, checkSequenceLengths, setsWith<updates::rnnData, updates::seqData>},
           {Stage::LastResort, checkClipRange, setsWith<updates::rnnClip>}}};
}

}  // namespace cudnncheck
