// Enum values by name, and the few values that rules reason about.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cudnncheck {

struct EnumMember {
  std::string_view type;
  std::string_view name;
  int64_t value;
};

/// The members of a cuDNN typedef, without the _COUNT ones, as the headers of the build declare them.
std::vector<EnumMember> enumMembers(std::string_view type);
bool isEnumValue(std::string_view type, int64_t value);
/// The name as the header spells it, or the number.
std::string enumName(std::string_view type, int64_t value);
/// The same without the prefix that all its siblings share.
std::string shortEnumName(std::string_view type, int64_t value);

/// The numbers are cuDNN's; tests/unit/enums_test.cpp holds them against the headers.
enum class DataType : int32_t {
  Untyped = -1,  // bytes
  Float = 0,
  Double = 1,
  Half = 2,
  Int8 = 3,
  Int32 = 4,
  Int8x4 = 5,
  UInt8 = 6,
  UInt8x4 = 7,
  Int8x32 = 8,
  BFloat16 = 9,
  Int64 = 10,
  Boolean = 11,
  Fp8E4M3 = 12,
  Fp8E5M2 = 13,
  FastFloatForFp8 = 14,
  Fp8E8M0 = 15,
  Fp4E2M1 = 16,
  Int4 = 17,
  UInt4 = 18,
  UInt32 = 19,
  ComplexFloat = 20,
  ComplexDouble = 21,
  ByteBoolean = 22,
  Fp8E5M3 = 23,
};
enum class Format : int32_t { Strided = -1, Nchw = 0, Nhwc = 1, NchwVectC = 2 };
enum class ActivationMode : int32_t { Sigmoid, Relu, Tanh, ClippedRelu, Elu, Identity, Swish };
enum class PoolingMode : int32_t { Max, AverageWithPadding, AverageWithoutPadding, MaxDeterministic };
enum class TensorOp : int32_t { Add, Mul, Min, Max, Sqrt, Not };
enum class ReduceOp : int32_t { Add, Mul, Min, Max, AbsMax };
enum class FusedOps : int32_t { None, Activation, AddActivation };  // batch norm and normalization alike
enum class RnnCell : int32_t { Relu, Tanh, Lstm, Gru };
enum class RnnBias : int32_t { None, Input, Double, Recurrent };
enum class RnnLayout : int32_t { SequenceMajor, Packed, BatchMajor };
enum class BatchNormMode : int32_t { PerActivation, Spatial, SpatialPersistent };  // cudnnNormMode_t has the first two
enum class ForwardMode : int32_t { Inference, Training };

/// The size of one element, or of one vector of a vector type; 0 if unknown or less than a byte.
int64_t elementBytes(DataType type);
/// The same in bits, also for the types below a byte. A boolean may be packed into one.
int64_t elementBits(DataType type);
int64_t vectorWidth(DataType type);
/// "float", "half", "int8x4".
std::string typeName(DataType type);
bool isInteger(DataType type);
/// The type of scaling factors and of normalization parameters, and the usual one to compute in.
inline DataType widened(DataType type) { return type == DataType::Double ? type : DataType::Float; }

inline bool isHalfWide(DataType type) { return type == DataType::Half || type == DataType::BFloat16; }

}  // namespace cudnncheck
