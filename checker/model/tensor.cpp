#include "checker/model/tensor.h"

namespace cudnncheck {

Tensor Tensor::packed(DataType type, Format format, const Dims& dims) {
  Tensor tensor{type, format, dims, dims};
  const int64_t width = vectorWidth(type);
  int64_t stride = 1;
  const auto place = [&](size_t axis) {
    tensor.strides.set(axis, stride);
    stride = times(stride, axis == 1 && width > 1 ? dims[axis] / width : dims[axis]);
  };
  const bool channelsLast = format == Format::Nhwc && dims.size() > 1;
  if (channelsLast) place(1);
  for (size_t axis = dims.size(); axis-- > 0;)
    if (!channelsLast || axis != 1) place(axis);
  return tensor;
}

Tensor Tensor::dense(DataType type, const Dims& dims) { return packed(type, Format::Strided, dims); }

Dims Tensor::storedDims() const {
  Dims stored = dims;
  if (const int64_t width = vectorWidth(type); width > 1) stored.set(1, dims[1] / width);
  return stored;
}

std::optional<int64_t> Tensor::spanBytes() const {
  const int64_t element = elementBytes(type);
  if (element == 0 || rank() == 0) return std::nullopt;
  const Dims stored = storedDims();
  int64_t elements = 1;
  for (size_t axis = 0; axis < rank(); ++axis) {
    if (stored[axis] <= 0) return 0;
    if (stored[axis] == 1) continue;
    if (strides[axis] < 0) return std::nullopt;
    elements = plus(elements, times(stored[axis] - 1, strides[axis]));
  }
  return times(elements, element);
}

bool Tensor::isPacked(Format order) const { return sameLayout(packed(type, order, dims)); }

Format Tensor::nearestFormat() const {
  if (format != Format::Strided) return format;
  return rank() > 3 && std::abs(strides[1]) < std::abs(strides[rank() - 1]) ? Format::Nhwc : Format::Nchw;
}

bool Tensor::hasNegativeStride() const {
  return std::any_of(strides.begin(), strides.end(), [](int64_t stride) { return stride < 0; });
}

Dims Tensor::perChannel() const {
  Dims wanted = Dims::filled(rank(), 1);
  wanted.set(1, dims[1]);
  return wanted;
}

bool Tensor::sameLayout(const Tensor& other) const {
  if (dims != other.dims || elementBytes(type) != elementBytes(other.type)) return false;
  const Dims stored = storedDims();
  for (size_t axis = 0; axis < rank(); ++axis)
    if (stored[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  return true;
}

}  // namespace cudnncheck
