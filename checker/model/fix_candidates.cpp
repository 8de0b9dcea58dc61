#include "checker/model/fix_candidates.h"

#include <fmt/format.h>

#include "checker/model/describe.h"
#include "checker/model/recipe.h"
#include "checker/model/scalar.h"
#include "checker/model/settings.h"

namespace cudnncheck {
namespace {

constexpr std::array floatTypes{DataType::Float, DataType::Half, DataType::Double, DataType::BFloat16};
bool holdsStatistics(const Param& param) {
  return param.isCalled(arg::paramDesc) || param.isCalled(arg::statisticsDesc);
}
bool holdsBias(const Param& param) { return param.isCalled(arg::biasDesc) || param.isCalled(arg::dbDesc); }

bool isComputeType(const Param& setting) {
  return setting.enumType == "cudnnDataType_t" && !setting.isCalled(arg::dataType);
}

template <class Value>
Edit editOf(const Param& argument, std::string_view setting, Value value, std::string_view enumType = {}) {
  const auto number = static_cast<int64_t>(value);
  return {std::string(argument.name.text()), std::string(setting), number,
          enumType.empty() ? "" : enumName(enumType, number)};
}

std::string editedArguments(const std::vector<Edit>& edits) {
  std::vector<std::string> names;
  for (const Edit& edit : edits)
    if (names.empty() || names.back() != edit.argument) names.push_back(edit.argument);
  return joinedWithAnd(names);
}

class PossibleChanges {
 public:
  explicit PossibleChanges(const Call& call) : call_(call) {
    for (const Param& param : call.function->objects) {
      if (param.isHandle() || !call[param].used || !call[param].object) continue;
      if (const auto* tensor = call.get<Tensor>(param)) tensors_.emplace_back(&param, tensor);
      for (const OwnedCall& step : recipeFor(*call[param].object->value))
        for (const Param& setting : step.params())
          if (setting.role == Role::Enum || setting.isCalled(arg::auxFlags))
            settings_.push_back({&param, &setting, step[setting].integer()});
    }
  }

  std::vector<Change> changes() && {
    for (const int64_t bytes : {16, 256}) align(bytes);
    for (const Param& param : call_.params())
      if (param.role == Role::Enum) changeArgument(param);
    for (const Setting& setting : settings_) changeSetting(setting);
    for (const Format format : {Format::Nhwc, Format::Nchw}) changeLayout(format);
    for (const EnumMember& layout : enumMembers("cudnnRNNDataLayout_t")) changeSequenceLayout(layout);
    for (const DataType type : typesToTry()) changeType(type);
    for (const int64_t multiple : {4, 8, 32}) padChannels(multiple);
    std::stable_sort(changes_.begin(), changes_.end(),
                     [](const Change& a, const Change& b) { return a.kind < b.kind; });
    return std::move(changes_);
  }

 private:
  struct Setting {
    const Param* descriptor;
    const Param* param;  // of its setter
    int64_t value;
  };

  void add(Change::Kind kind, std::string text, std::vector<Edit> edits) {
    const auto isSame = [&](const Change& known) { return known.text == text; };
    if (!edits.empty() && std::none_of(changes_.begin(), changes_.end(), isSame))
      changes_.push_back({kind, std::move(text), std::move(edits)});
  }

  template <class Value>
  void pass(Change::Kind kind, const Param& param, Value value, std::string_view remark = {},
            std::vector<Edit> edits = {}) {
    if (call_[param].integer() == static_cast<int64_t>(value)) return;
    edits.push_back(editOf(param, "value", value, param.enumType));
    const std::string text = fmt::format("pass {} as {}{}", edits.back().name, param.name.text(), remark);
    add(kind, text, std::move(edits));
  }

  template <class Value>
  void set(Change::Kind kind, const Setting& setting, Value value, std::string_view remark = {}) {
    if (setting.value == static_cast<int64_t>(value)) return;
    Edit edit = editOf(*setting.descriptor, setting.param->name.text(), value, setting.param->enumType);
    if (edit.name.empty()) edit.name = "CUDNN_RNN_PADDED_IO_ENABLED";
    add(kind, fmt::format("set the {} of {} to {}{}", edit.setting, edit.argument, edit.name, remark), {edit});
  }

  /// Each buffer by itself, and then all together.
  void align(int64_t bytes) {
    std::vector<Edit> all;
    const auto offer = [&](const std::vector<Edit>& edits) {
      add(Change::Alignment, fmt::format("align {} to {} bytes", editedArguments(edits), bytes), edits);
    };
    for (const Param& param : call_.function->deviceData)
      if (call_[param].used && call_[param].bits % static_cast<uint64_t>(bytes) != 0)
        offer({all.emplace_back(editOf(param, "alignment", bytes))});
    offer(all);
  }

  void changeNormalizationMode(const Param& mode) {
    const bool isBatchNorm = mode.enumType == "cudnnBatchNormMode_t";
    if (call_[mode].integer() != 0) {
      for (const auto other : {BatchNormMode::SpatialPersistent, BatchNormMode::Spatial})
        if (isBatchNorm) pass(Change::Mode, mode, other);
      return;
    }
    std::vector<Edit> edits;
    for (const auto& [param, tensor] : tensors_)
      for (size_t axis = 2; axis < tensor->rank() && holdsStatistics(*param); ++axis)
        edits.push_back(editOf(*param, fmt::format("dim{}", axis), 1));
    pass(Change::Operation, mode, isBatchNorm ? BatchNormMode::SpatialPersistent : BatchNormMode::Spatial,
         ", with parameters for each channel", edits);
  }

  void changeArgument(const Param& param) {
    if (param.isCalled(arg::algo) && param.enumType != "cudnnSoftmaxAlgorithm_t")
      for (const EnumMember& member : enumMembers(param.enumType)) pass(Change::Algorithm, param, member.value);
    if (param.isCalled(arg::mode) && call_.has(arg::paramDesc)) changeNormalizationMode(param);
    if (param.isCalled(arg::addGrad)) pass(Change::Mode, param, 0, ", after zeroing the gradient");
    if (param.isCalled(arg::ops)) pass(Change::Fusion, param, FusedOps::None, ", and do the rest in calls of its own");
  }

  void changeSetting(const Setting& setting) {
    const Param& param = *setting.param;
    if (param.isCalled(arg::auxFlags)) set(Change::Flag, setting, 1);
    if (param.isCalled(arg::reduceTensorIndicesType)) set(Change::Mode, setting, 0);
    if (param.isCalled(arg::reduceTensorIndices)) set(Change::Operation, setting, 0);
    if (param.isCalled(arg::algo)) set(Change::Algorithm, setting, 0);
    if (param.isCalled(arg::mathType))
      for (const EnumMember& member : enumMembers(param.enumType)) set(Change::Math, setting, member.value);
    if (isComputeType(param))
      for (const auto type : {DataType::Float, DataType::Double, DataType::Half, DataType::Int32})
        set(Change::Precision, setting, type);
    if (param.enumType == "cudnnConvolutionMode_t") set(Change::Mode, setting, 1, ", with the filter flipped");
    if (param.enumType == "cudnnActivationMode_t" && (call_.has(arg::convDesc) || call_.has(arg::ops))) {
      if (call_.has(arg::convDesc))
        set(Change::Fusion, setting, ActivationMode::Identity, ", and activate in a call of its own");
      if (setting.value != static_cast<int64_t>(ActivationMode::Identity))
        set(Change::Fusion, setting, ActivationMode::Relu);
    }
  }

  void changeLayout(Format format) {
    std::vector<Edit> edits;
    for (const auto& [param, tensor] : tensors_) {
      const bool fits = param->object == ObjectKind::Filter ? tensor->format == format
                        : holdsStatistics(*param) || holdsBias(*param)
                            ? tensor->isPacked(format)
                            : tensor->strides == Tensor::packed(tensor->type, format, tensor->dims).strides;
      if (tensor->rank() < 4 && format == Format::Nhwc) return;
      if (!fits) edits.push_back(editOf(*param, "format", format, "cudnnTensorFormat_t"));
    }
    for (const Setting& setting : settings_)
      if (setting.param->isCalled(arg::destFormat) && setting.value != static_cast<int64_t>(format))
        edits.push_back(editOf(*setting.descriptor, "destFormat", format, "cudnnTensorFormat_t"));
    const bool isImage = !tensors_.empty() && tensors_.front().second->rank() >= 4;
    const std::string layout =
        isImage ? "packed " + shortEnumName("cudnnTensorFormat_t", static_cast<int64_t>(format)) : "fully packed";
    add(Change::Layout, fmt::format("make {} {}", editedArguments(edits), layout), edits);
  }

  void changeSequenceLayout(const EnumMember& layout) {
    std::vector<Edit> edits;
    for (const Setting& setting : settings_)
      if (setting.param->enumType == layout.type && setting.value != layout.value)
        edits.push_back(editOf(*setting.descriptor, "layout", layout.value, layout.type));
    add(Change::Layout, fmt::format("give {} the layout {}", editedArguments(edits), layout.name), edits);
  }

  /// The commonest in the call comes first, since it takes the fewest edits.
  [[nodiscard]] std::vector<DataType> typesToTry() const {
    std::vector<DataType> present;
    for (const Setting& setting : settings_)
      if (setting.param->isCalled(arg::dataType) && !holdsStatistics(*setting.descriptor))
        present.push_back(static_cast<DataType>(setting.value));
    std::vector<DataType> types(floatTypes.begin(), floatTypes.end());
    const auto uses = [&](DataType type) { return std::count(present.begin(), present.end(), type); };
    if (uses(DataType::Int8) != 0) types.push_back(DataType::Int8);
    std::stable_sort(types.begin(), types.end(), [&](DataType a, DataType b) { return uses(a) > uses(b); });
    return types;
  }

  [[nodiscard]] DataType typeBeside(DataType data, const Setting& setting) const {
    const auto current = static_cast<DataType>(setting.value);
    if (isComputeType(*setting.param)) {
      if (data == DataType::Int8 && call_.has(arg::convDesc)) return DataType::Int32;
      return data == DataType::Half && current == data ? data : widened(data);
    }
    return holdsStatistics(*setting.descriptor) || (holdsBias(*setting.descriptor) && isInteger(data)) ? widened(data)
                                                                                                       : data;
  }

  void changeType(DataType type) {
    std::vector<Edit> data, others;
    for (const Setting& setting : settings_) {
      const DataType wanted = typeBeside(type, setting);
      if (setting.param->enumType != "cudnnDataType_t" || setting.value == static_cast<int64_t>(wanted)) continue;
      const Edit edit = editOf(*setting.descriptor, setting.param->name.text(), wanted, "cudnnDataType_t");
      (wanted == type && !isComputeType(*setting.param) ? data : others).push_back(edit);
    }
    std::vector<std::string> parts;
    if (!data.empty()) parts.push_back(fmt::format("{} {}", editedArguments(data), typeName(type)));
    for (const Edit& edit : others)
      parts.push_back(fmt::format("{}{} {}", edit.setting == "dataType" ? "" : "the " + edit.setting + " of ",
                                  edit.argument, typeName(static_cast<DataType>(edit.value))));
    data.insert(data.end(), others.begin(), others.end());
    add(Change::Type, fmt::format("make {}", fmt::join(parts, ", with ")), data);
  }

  void padChannels(int64_t multiple) {
    const auto* convolution = call_.get<Convolution>(arg::convDesc);
    if (convolution ? convolution->groups != 1 : !call_.has(arg::paramDesc)) return;
    std::vector<Edit> edits;
    std::vector<std::string> steps;
    const auto pad = [&](const Param& param, const Tensor& tensor, size_t axis) {
      const int64_t padded = (tensor.dims[axis] + multiple - 1) / multiple * multiple;
      if (padded == tensor.dims[axis]) return;
      edits.push_back(editOf(param, fmt::format("dim{}", axis), padded));
      const std::string step = fmt::format("from {} to {}", tensor.dims[axis], padded);
      if (std::find(steps.begin(), steps.end(), step) == steps.end()) steps.push_back(step);
    };
    for (const auto& [param, tensor] : tensors_) {
      if (param->object == ObjectKind::Filter) pad(*param, *tensor, 0);
      pad(*param, *tensor, 1);
    }
    add(Change::Padding, "pad the channels with zeros " + joinedWithAnd(steps), edits);
  }

  const Call& call_;
  std::vector<std::pair<const Param*, const Tensor*>> tensors_;
  std::vector<Setting> settings_;
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> possibleChanges(const Call& call) { return PossibleChanges(call).changes(); }

uint64_t searchKey(const Call& call) {
  constexpr uint64_t widestAlignment = 256;
  uint64_t key = mixed(configurationKey(call), call.device);
  for (const Param& param : call.function->scalars)
    key = mixed(key, std::bit_cast<uint64_t>(scalarValue(call, param).value_or(0)));
  for (const Param& param : call.function->deviceData)
    key = mixed(key, std::countr_zero(call[param].bits | widestAlignment));
  return key;
}

}  // namespace cudnncheck
