#include "checker/model/layout_match.h"

#include <vector>

#include "checker/model/overlap.h"

namespace cudnncheck {
namespace {

/// Without the dimensions of size 1, whose strides mean nothing, and with elements of one byte.
Tensor squeezed(const Tensor& tensor) {
  Tensor result;
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.dims[axis] == 1) continue;
    result.dims.append(tensor.dims[axis]);
    result.strides.append(tensor.strides[axis]);
  }
  return result;
}

struct Axis {
  int64_t stride, size;
  auto operator<=>(const Axis&) const = default;
};

/// Innermost first, without those that are broadcast.
std::vector<Axis> axesInMemory(const Tensor& tensor) {
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < tensor.rank(); ++axis)
    if (tensor.strides[axis] != 0) axes.push_back({tensor.strides[axis], tensor.dims[axis]});
  std::sort(axes.begin(), axes.end());
  return axes;
}

bool isDense(const Tensor& tensor) { return tensor.spanBytes() == tensor.dims.product() && !findSelfOverlap(tensor); }

bool reachesIntoGaps(const Tensor& described, const Tensor& actual) {
  if (findSelfOverlap(actual)) return false;
  const std::vector<Axis> axes = axesInMemory(actual);
  int64_t reach = 1;
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if (axis->stride < reach) return false;  // the axes interleave
    Tensor gaps{.dims = {axis->stride - reach, axis->size - 1}, .strides = {1, axis->stride}};
    for (const Axis& outer : std::span(axis + 1, axes.end())) {
      gaps.dims.append(outer.size);
      gaps.strides.append(outer.stride);
    }
    if (sharesBytes(0, described, static_cast<uint64_t>(reach), gaps)) return true;
    reach = plus(reach, times(axis->stride, axis->size - 1));
  }
  return false;
}

/// Whether it is a contiguous reshape of the tensor's dimensions, or of their start, that does not suit its strides.
bool takesItForContiguous(const Tensor& described, const Tensor& actual) {
  const auto hasAllStridesOf = [&](const Dims& strides) {
    return std::all_of(described.strides.begin(), described.strides.end(),
                       [&](int64_t stride) { return std::count(strides.begin(), strides.end(), stride) != 0; });
  };
  return described.isPacked(Format::Nchw) && hasAllStridesOf(Tensor::dense(actual.type, actual.dims).strides) &&
         !hasAllStridesOf(actual.strides);
}

/// Such as the first rows of a tensor, taken for more of them. `x[1]` has fewer dimensions, and may stand for `&x[1]`.
bool isLongerInOneDimension(const Tensor& described, const Tensor& actual) {
  size_t longer = 0, equal = 0;
  for (size_t axis = 0; axis < described.rank(); ++axis) {
    longer += described.dims[axis] > actual.dims[axis] ? 1 : 0;
    equal += described.dims[axis] == actual.dims[axis] ? 1 : 0;
  }
  return described.rank() == actual.rank() && longer == 1 && equal + 1 == actual.rank();
}

bool holdsWholeNumbers(DataType type) { return isInteger(type) || type == DataType::Boolean; }

}  // namespace

LayoutMatch matchLayouts(const Tensor& described, const Tensor& actual) {
  using enum LayoutMatch;
  const Tensor given = squeezed(described), real = squeezed(actual);
  // The address of one element stands for whatever follows it.
  if (real.rank() == 0 || !given.spanBytes() || !real.spanBytes() || given == real) return Fits;
  if (given.dims == real.dims) {
    if (axesInMemory(given) != axesInMemory(real)) return isDense(given) && isDense(real) ? OtherOrder : OtherElements;
    // Dimensions of equal size have changed places, which a transposition does too.
    return actual.rank() > 3 && actual.isPacked(Format::Nhwc) && given.isPacked(Format::Nchw) ? OtherOrder : Fits;
  }
  if (reachesIntoGaps(given, real)) return OtherElements;
  if (given.spanBytes() > real.spanBytes()) return isLongerInOneDimension(described, actual) ? OtherElements : Fits;
  return isDense(real) && takesItForContiguous(given, real) ? OtherOrder : Fits;
}

bool isOtherType(const Tensor& described, const Tensor& actual) {
  const int64_t size = elementBytes(actual.type), count = actual.dims.product();
  if (described.type == actual.type || described.type == DataType::Untyped || elementBits(described.type) == 0)
    return false;
  if (actual.type == DataType::UInt8 || actual.type == DataType::Int8) return false;  // bytes hold anything
  // Signed or not is a matter of the values, and the low half of one number is that number.
  if (holdsWholeNumbers(described.type) && holdsWholeNumbers(actual.type) &&
      (elementBytes(described.type) == size || (count == 1 && elementBytes(described.type) < size)))
    return false;
  // A flat tensor of another length is a mere buffer.
  return described.dims.product() == count || squeezed(actual).rank() > 1;
}

}  // namespace cudnncheck
