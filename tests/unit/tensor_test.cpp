#include <cudnn.h>

#include <random>
#include <set>

#include "checker/model/overlap.h"
#include "tests/unit/catch.h"

namespace cudnncheck {
namespace {

class Dice {
 public:
  int between(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }
  Tensor tensor() {
    Tensor made{between(0, 1) != 0 ? DataType::Half : DataType::Float};
    for (int rank = between(1, 4); rank > 0; --rank) {
      made.dims.append(between(1, 4));
      made.strides.append(between(0, 24));
    }
    return made;
  }

 private:
  std::mt19937 engine_{1};
};

std::multiset<int64_t> everyByte(const Tensor& tensor, int64_t address) {
  std::multiset<int64_t> bytes;
  for (int64_t flat = 0; flat < tensor.dims.product(); ++flat) {
    int64_t element = 0;
    int64_t rest = flat;
    for (size_t axis = 0; axis < tensor.rank(); rest /= tensor.dims[axis++])
      element += rest % tensor.dims[axis] * tensor.strides[axis];
    for (int64_t byte = 0; byte < elementBytes(tensor.type); ++byte)
      bytes.insert(address + element * elementBytes(tensor.type) + byte);
  }
  return bytes;
}

}  // namespace

TEST_CASE("overlap agrees with listing every byte") {
  Dice dice;
  for (int round = 0; round < 5000; ++round) {
    const Tensor first = dice.tensor(), second = dice.tensor();
    const int address = 1000 + dice.between(-100, 100);
    const auto bytes = everyByte(first, 1000), others = everyByte(second, address);
    const bool shared = std::any_of(others.begin(), others.end(), [&](int64_t byte) { return bytes.contains(byte); });
    REQUIRE(sharesBytes(1000, first, static_cast<uint64_t>(address), second) == shared);

    const auto collision = findSelfOverlap(first);
    REQUIRE(collision.has_value() == (std::adjacent_find(bytes.begin(), bytes.end()) != bytes.end()));
    if (!collision) continue;
    int64_t apart = 0;
    for (size_t axis = 0; axis < first.rank(); ++axis) {
      REQUIRE(std::max(collision->first[axis], collision->second[axis]) < first.dims[axis]);
      apart += (collision->first[axis] - collision->second[axis]) * first.strides[axis];
    }
    REQUIRE((apart == 0 && collision->first != collision->second));
  }
}

TEST_CASE("large slices of one buffer are decided exactly") {
  const Tensor slice{DataType::Half, Format::Strided, {64, 128, 224, 224}, {19267584, 1, 86016, 384}};
  CHECK(!sharesBytes(0, slice, 256, slice));
  CHECK(sharesBytes(0, slice, 254, slice));
}

TEST_CASE("a span is what the real cuDNN says it is") {
  Dice dice;
  cudnnTensorDescriptor_t real = nullptr;
  REQUIRE(cudnnCreateTensorDescriptor(&real) == CUDNN_STATUS_SUCCESS);
  for (int round = 0; round < 2000; ++round) {
    const auto type = static_cast<DataType>(dice.between(0, 10));
    const auto width = static_cast<int>(vectorWidth(type));
    const int n = dice.between(1, 4), c = width * dice.between(1, 4), h = dice.between(1, 4), w = dice.between(1, 4);
    Tensor model = Tensor::packed(type, width > 1 ? Format::NchwVectC : static_cast<Format>(round % 2), {n, c, h, w});
    auto status = cudnnSetTensor4dDescriptor(real, static_cast<cudnnTensorFormat_t>(model.format),
                                             static_cast<cudnnDataType_t>(type), n, c, h, w);
    if (round % 3 == 0 && width == 1) {
      const std::array dims{n, c, h, w};
      const std::array strides{dice.between(1, 99), dice.between(1, 99), dice.between(1, 9), dice.between(1, 9)};
      model.strides = {strides[0], strides[1], strides[2], strides[3]};
      status = cudnnSetTensorNdDescriptor(real, static_cast<cudnnDataType_t>(type), 4, dims.data(), strides.data());
    }
    size_t bytes = 0;
    if (status != CUDNN_STATUS_SUCCESS || cudnnGetTensorSizeInBytes(real, &bytes) != CUDNN_STATUS_SUCCESS) continue;
    INFO(typeName(type) << " in round " << round);
    REQUIRE(model.spanBytes().value_or(-1) == static_cast<int64_t>(bytes));
  }
  cudnnDestroyTensorDescriptor(real);
}

TEST_CASE("sizes saturate") {
  const Tensor huge = Tensor::dense(DataType::Double, Dims::filled(8, 1 << 30));
  CHECK(huge.spanBytes().value_or(-1) == hugeSize);
  CHECK(!sharesBytes(0, huge, 8, huge));
}

}  // namespace cudnncheck
