#include "checker/rules/agreement.h"

namespace cudnncheck {

constexpr Rule shapeMismatch{
    "shape-mismatch", Severity::Error, "The dimensions of two descriptors do not fit each other",
    "cuDNN refused the call, and these descriptors disagree on a rank or a size that the operation needs them to "
    "share. Dimensions are always listed as N, C, H, W, whatever the layout.",
    "cuDNN API reference: the return values of each function"};

constexpr Rule typeMismatch{
    "type-mismatch", Severity::Error, "The data types of a call do not go together",
    "cuDNN refused the call, and two of its descriptors have types that the operation cannot combine. The compute "
    "type counts too: double data needs double, integer convolutions int32, and the rest float.",
    "cuDNN API reference: the return values of each function"};

constexpr Rule unsupportedRank{
    "unsupported-rank", Severity::Error, "A tensor has too few or too many dimensions for the function",
    "A descriptor takes 2 to 8 dimensions, but most functions work on 4 or 5. Trailing dimensions of size 1 change "
    "nothing in memory.",
    "cuDNN API reference: cudnnSetTensorNdDescriptor, and the return values of each function"};

constexpr Rule unsupportedType{
    "unsupported-type", Severity::Error, "The function does not work on this data type",
    "cuDNN refused the call, and has no kernel for this type in this operation.",
    "cuDNN API reference: the return values of each function; tests/gpu/test_differential.py"};

constexpr Rule unsupportedLayout{
    "unsupported-layout", Severity::Error, "The function does not work with these strides",
    "cuDNN refused the call. A descriptor takes any strides, but many functions refuse negative ones, and some need "
    "a packed tensor, or the same strides in a tensor and its gradient.",
    "cuDNN developer guide: Tensor Descriptor; the return values of each function"};

constexpr Rule uncheckedMismatch{
    "unchecked-mismatch",
    Severity::Error,
    "Two descriptors disagree, and cuDNN does not notice",
    "Some functions take a size or a type from one descriptor and never compare it with another: the spatial "
    "transformer's sampler, the gradient of average pooling, and attention. They then work on the wrong part of a "
    "buffer, or crash.",
    "cuDNN API reference: each function's parameters; tests/gpu/test_differential.py",
    Reaction::MayAccept};

namespace {

std::string dimensionName(size_t axis, size_t rank) {
  if (rank == 4) return std::string(1, "NCHW"[axis]);
  return rank == 5 ? std::string(1, "NCDHW"[axis]) : fmt::format("dimension {}", axis);
}

/// The same sizes in their order, each where `whole` has it. A lone one goes to the channels if it can, as a bias does.
std::optional<Dims> broadcastable(const Dims& part, const Dims& whole) {
  Dims placed = Dims::filled(whole.size(), 1);
  size_t axis = part.product() == whole[1] && std::ranges::count(part, whole[1]) != 0 ? 1 : 0;
  for (const int64_t size : part) {
    if (size == 1) continue;
    while (axis < whole.size() && whole[axis] != size) ++axis;
    if (axis == whole.size()) return std::nullopt;
    placed.set(axis++, size);
  }
  return placed;
}

bool refusesNegativeStrides(const Function& f) {
  return f.handle && (f.has(arg::convDesc) || f.has(arg::dbDesc) || f.has(arg::normDesc) ||
                      isOf<Family::Activation, Family::Softmax>(f));
}

}  // namespace

const Tensor* Agreement::tensor(Name name) const {
  return call_.has(name) && call_[name].used ? call_.tensor(name) : nullptr;
}

Findings& Agreement::involve(Name subject, Name model) {
  return out_.blame(subject).blame(model).show(subject).show(model);
}

bool Agreement::rankOutside(Name name, size_t least, size_t most) {
  const Tensor* given = tensor(name);
  if (!given || (given->rank() >= least && given->rank() <= most)) return false;
  const std::string range =
      least == most ? fmt::to_string(least) : fmt::format("{} {} {}", least, least + 1 == most ? "or" : "to", most);
  out_.add(unsupportedRank, "{} has {} dimensions, but this function takes {}.", call_.param(name), given->rank(),
           range)
      .blame(name)
      .show(name);
  Dims padded = given->dims;
  while (padded.size() < least) padded.append(1);
  const auto hasThatRank = [&](const Param& other) {
    return other.name != call_.param(name).name && tensor(other.name) && tensor(other.name)->rank() == given->rank();
  };
  if (given->rank() < least)
    out_.fix("describe it as {}{}.", listed(padded),
             std::any_of(call_.params().begin(), call_.params().end(), hasThatRank)
                 ? ", and add dimensions of size 1 to the other tensors likewise"
                 : "");
  else
    out_.fix("merge neighbouring dimensions until {} are left.", most);
  return true;
}

bool Agreement::ranksDiffer(Name subject, Name model) {
  const Tensor *a = tensor(subject), *b = tensor(model);
  if (!a || !b || a->rank() == b->rank()) return false;
  out_.add(shapeMismatch, "{} has {} dimensions, but {} has {}.", call_.param(subject), a->rank(), call_.param(model),
           b->rank());
  for (size_t axis = std::min(a->rank(), b->rank()); axis < std::max(a->rank(), b->rank()); ++axis)
    out_.odd(subject, axis).odd(model, axis);
  involve(subject, model).fix("describe both with the same number of dimensions.");
  return true;
}

bool Agreement::dimsDiffer(Name subject, Name model) {
  const Tensor *a = tensor(subject), *b = tensor(model);
  if (!a || !b || a->dims == b->dims) return false;
  out_.add(shapeMismatch, "{} is {}, but {} is {}, and they must be equal.", call_.param(subject), listed(a->dims),
           call_.param(model), listed(b->dims));
  for (size_t axis = 0; axis < std::max(a->rank(), b->rank()); ++axis)
    if (a->dims[axis] != b->dims[axis]) out_.odd(subject, axis).odd(model, axis);
  involve(subject, model).fix("describe both with the same dimensions.");
  if (std::is_permutation(a->dims.begin(), a->dims.end(), b->dims.begin(), b->dims.end()))
    out_.detail("Only the order differs. Dimensions are given as N, C, H, W in every layout.");
  return true;
}

bool Agreement::dimsAreNot(Name subject, const Dims& wanted, std::string_view reason, const Rule& rule) {
  const Tensor* given = tensor(subject);
  if (!given || given->dims == wanted) return false;
  out_.add(rule, "{} is {}, but {}.", call_.param(subject), listed(given->dims), reason)
      .blame(subject)
      .show(subject)
      .odd(subject, wanted)
      .fix("describe it as {}.", listed(wanted));
  return true;
}

bool Agreement::cannotBroadcast(Name subject, Name model) {
  const Tensor *a = tensor(subject), *b = tensor(model);
  if (ranksDiffer(subject, model)) {
    if (const auto wanted = broadcastable(a->dims, b->dims))
      out_.fix("describe {} as {}.", call_.param(subject), listed(*wanted));
    return true;
  }
  for (size_t axis = 0; a && b && axis < a->rank(); ++axis) {
    if (a->dims[axis] == 1 || a->dims[axis] == b->dims[axis]) continue;
    const std::string name = dimensionName(axis, a->rank());
    out_.add(shapeMismatch, "{} is {} in {}, but {} in {}.", name, a->dims[axis], call_.param(subject), b->dims[axis],
             call_.param(model));
    involve(subject, model)
        .odd(subject, axis)
        .odd(model, axis)
        .fix("make {} of {} either 1 or {}.", name, call_.param(subject), b->dims[axis]);
    return true;
  }
  return false;
}

bool Agreement::typesDiffer(Name subject, Name model) {
  const Tensor *a = tensor(subject), *b = tensor(model);
  if (!a || !b || a->type == b->type) return false;
  out_.add(typeMismatch, "{} is {}, but {} is {}.", call_.param(subject), typeName(a->type), call_.param(model),
           typeName(b->type));
  involve(subject, model).fix("give both one type; cudnnTransformTensor converts.");
  return true;
}

bool Agreement::typeIsNotAmong(Name name, std::initializer_list<DataType> types) {
  const Tensor* given = tensor(name);
  if (!given || std::find(types.begin(), types.end(), given->type) != types.end()) return false;
  std::vector<std::string> names;
  for (const DataType type : types) names.push_back(typeName(type));
  out_.add(unsupportedType, "{} is {}, but this function takes {}.", call_.param(name), typeName(given->type),
           joinedWithAnd(names))
      .blame(name)
      .show(name)
      .fix("convert the data to {}.", names.front());
  return true;
}

bool Agreement::stridesDiffer(Name subject, Name model) {
  const Tensor *a = tensor(subject), *b = tensor(model);
  if (!a || !b || a->dims != b->dims || a->strides == b->strides) return false;
  out_.add(unsupportedLayout, "{} has strides {}, but {} has {}, and they must be equal.", call_.param(subject),
           listed(a->strides), call_.param(model), listed(b->strides));
  involve(subject, model).fix("give both one layout; cudnnTransformTensor converts.");
  return true;
}

bool Agreement::isNotPacked(Name name, Format format, std::string_view purpose) {
  const Tensor* given = tensor(name);
  if (!given || given->isPacked(format)) return false;
  const std::string order =
      given->rank() < 4 ? "" : " " + shortEnumName("cudnnTensorFormat_t", static_cast<int64_t>(format));
  out_.add(unsupportedLayout, "{} must be fully packed{}{}.", call_.param(name), order, purpose)
      .blame(name)
      .show(name)
      .fix("give it the strides {}.", listed(Tensor::packed(given->type, format, given->dims).strides));
  return true;
}

bool Agreement::anyStrideIsNegative() {
  for (const Param& param : call_.function->objects) {
    const Tensor* given = tensor(param.name);
    if (!given || !given->hasNegativeStride()) continue;
    out_.add(unsupportedLayout, "{} has a negative stride, which this function does not take.", param)
        .blame(param)
        .show(param)
        .fix("copy the data into a tensor with positive strides.");
    return true;
  }
  return false;
}

RuleSet agreementRules() {
  return {{&shapeMismatch, &typeMismatch, &unsupportedRank, &unsupportedType, &unsupportedLayout, &uncheckedMismatch},
          {{Stage::Suspected, [](const Settings& call, Findings& out) { Agreement(call, out).anyStrideIsNegative(); },
            refusesNegativeStrides}}};
}

}  // namespace cudnncheck
