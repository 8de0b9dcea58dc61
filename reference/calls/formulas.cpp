#include "reference/calls/formulas.h"

#include "checker/model/extent.h"
#include "checker/model/scalar.h"

namespace cudnncheck::reference {
namespace {

Element elementFor(DataType type) {
  switch (type) {
    case DataType::Float: return Element::Float;
    case DataType::Double: return Element::Double;
    case DataType::Half: return Element::Half;
    case DataType::BFloat16: return Element::BFloat16;
    case DataType::Int8: return Element::Int8;
    case DataType::UInt8: return Element::UInt8;
    case DataType::Int32: return Element::Int32;
    case DataType::Int64: return Element::Int64;
    default: throw Unsupported("its data is of a type that is not covered");
  }
}

/// Joins the axes that follow each other in memory. Returns false if too many are left.
bool findRows(const Tensor& layout, Buffer& buffer) {
  std::vector<std::pair<int64_t, int64_t>> axes, runs{{1, 1}};  // strides with their lengths
  for (size_t axis = 0; axis < layout.rank(); ++axis)
    if (layout.dims[axis] > 1 && layout.strides[axis] > 0) axes.emplace_back(layout.strides[axis], layout.dims[axis]);
  std::sort(axes.begin(), axes.end());
  for (const auto& [stride, length] : axes)
    if (stride == runs.back().first * runs.back().second)
      runs.back().second *= length;
    else
      runs.emplace_back(stride, length);
  if (runs.size() > std::size(buffer.rowCounts) + 1) return false;
  runs.resize(std::size(buffer.rowCounts) + 1, {0, 1});
  buffer.rowLength = runs.front().second;
  for (size_t axis = 0; axis < std::size(buffer.rowCounts); ++axis) {
    if (runs[axis + 1].second > UINT32_MAX) return false;
    buffer.rowStrides[axis] = runs[axis + 1].first;
    buffer.rowCounts[axis] = static_cast<unsigned>(runs[axis + 1].second);
  }
  return true;
}

}  // namespace

int Formulas::add(BufferRole role, bool isRagged) {
  std::vector<BufferRole>& buffers = reference.buffers;
  const Tensor& layout = role.layout;
  role.buffer.element = elementFor(layout.type);
  const auto bytes = layout.spanBytes();
  if (layout.rank() > mostAxes) throw Unsupported("a tensor has more than six dimensions");
  if ((!bytes && !isRagged) || layout.dims.product() < 1)
    throw Unsupported("a tensor is empty or has negative strides");
  role.buffer.span = isRagged ? 0 : bytes.value_or(0) / elementBytes(layout.type);
  for (BufferRole& known : buffers)
    if (known.place == role.place && known.buffer.isOutput == role.buffer.isOutput) {
      known.buffer.span = std::max(known.buffer.span, role.buffer.span);
      return static_cast<int>(&known - buffers.data());
    }
  if (buffers.size() == mostBuffers) throw Unsupported("it has too many tensors");
  // A row that sees no key has statistics of any kind.
  role.buffer.isScanned = !isRagged && !role.hasPadding && !role.isOwn && !isInteger(layout.type) &&
                          !(role.isStatistics && role.buffer.isOutput) && findRows(layout, role.buffer);
  reference.isPadded |= isRagged;
  buffers.push_back(std::move(role));
  return static_cast<int>(buffers.size()) - 1;
}

Field Formulas::loaded(int buffer, const Tensor& layout, const Field& offsets) {
  return {layout.dims,
          [=, this](Indices index) {
            std::vector<double> strides(layout.strides.begin(), layout.strides.end());
            if (offsets.at) {
              Indices batch(offsets.dims.size(), terms.constant(0));
              batch[0] = index[0];
              index[0] = offsets.at(batch);
              strides[0] = 1;
            }
            return terms.load(buffer, terms.weighted(index, strides), precisionOf(layout.type));
          },
          offsets.at ? -1 : buffer};
}

Field Formulas::input(const BufferRole& role, const Field& offsets) {
  return loaded(add(role, static_cast<bool>(offsets.at)), role.layout, offsets);
}

Term Formulas::scalar(size_t place, DataType type) {
  std::vector<ScalarRole>& scalars = reference.scalars;
  if (!valueAs(type, argumentAt(call, place).scalar)) throw Unsupported("a scalar of it cannot be read");
  auto known =
      std::find_if(scalars.begin(), scalars.end(), [&](const ScalarRole& role) { return role.place == place; });
  if (known == scalars.end() && scalars.size() == mostScalars) throw Unsupported("it has too many scalars");
  if (known == scalars.end()) known = scalars.insert(known, {place, type});
  return terms.given(Op::Scalar, static_cast<int>(known - scalars.begin()));
}

void Formulas::check(int buffer, const Tensor& layout, const Field& expected, const Field& offsets, bool isLowerBound) {
  if (expected.dims != layout.dims) throw Unsupported("an output has another shape than its operation gives");
  Check check{static_cast<unsigned char>(buffer), precisionOf(layout.type), isLowerBound, 0,
              static_cast<int>(layout.rank())};
  if (check.precision == Precision::Exact && !isLowerBound)
    throw Unsupported("its data is of a type that is not covered");
  std::copy(layout.dims.begin(), layout.dims.end(), check.dims);
  std::copy(layout.strides.begin(), layout.strides.end(), check.strides);
  const Indices index = terms.coordinates(layout.dims);
  if (!reference.compiled) reference.compiled = std::make_unique<Compiled>();
  addCheck(*reference.compiled, check, expected.at(index), loaded(buffer, layout, offsets).at(index));
}

void Formulas::expect(BufferRole role, const Field& expected, const Field& offsets) {
  role.buffer.isOutput = true;
  check(add(role, static_cast<bool>(offsets.at)), role.layout, expected, offsets, false);
}

void Formulas::expectAtLeast(const BufferRole& role, const Field& least, const Field& offsets) {
  check(add(role, static_cast<bool>(offsets.at)), role.layout, least, offsets, true);
}

BufferRole Formulas::roleOf(Name name) const {
  const Param& param = call.param(name);
  const auto layout = layoutOf(call, param);
  if (!layout || call[param].bits == 0) throw Unsupported("a descriptor of it is not known");
  const std::string text(param.name.text());
  return {param.index, text, text, *layout};
}

Term Formulas::scalar(Name name) {
  return scalar(call.param(name).index, scalarType(call, call.param(name)).value_or(DataType::Untyped));
}

bool Formulas::isZero(Name scale) const { return scalarValue(call, call.param(scale)) == 0.0; }

void Formulas::expect(Name output, const Field& result, Name alpha) {
  if (call[output].bits == 0) return;
  const Precision type = precisionOf(roleOf(output).layout.type);
  // Some kernels store the result before they scale it.
  const auto scaled = [&](Term value) { return scalar(alpha) * roundTo(type, value); };
  Field expected = alpha ? mapped(result, scaled) : result;
  if (const Name beta = call.param(output).beta; beta && !isZero(beta))
    expected =
        addedTo(expected, mapped(input(output), [this, beta](Term earlier) { return scalar(beta) * earlier; }), type);
  expect(roleOf(output), expected);
}

}  // namespace cudnncheck::reference
