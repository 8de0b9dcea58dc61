// The graph API's part of the API table: each kind of backend descriptor, and what its attributes mean.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "checker/api/function.h"

namespace cudnncheck {

/// The numbers here are cuDNN's.
enum class BackendKind : int32_t {
  None = -1,
  Pointwise = 0,
  Convolution = 1,
  Engine = 2,
  EngineConfig = 3,
  Heuristics = 4,
  Plan = 5,
  KnobChoice = 7,
  ConvolutionForward = 10,
  ConvolutionBackwardFilter = 11,
  ConvolutionBackwardData = 12,
  PointwiseOperation = 13,
  Graph = 15,
  Pack = 16,
  Tensor = 17,
  Matmul = 18,
  MatmulOperation = 19,
  Reduction = 21,
  ReductionOperation = 22,
  Resample = 24,
  ResampleForward = 25,
  Concat = 27,
  NormalizationForward = 29,
  NormalizationBackward = 30,
  Reshape = 31,
  Rng = 32,
  RngOperation = 33,
  KernelCache = 34,
  PagedCacheLoad = 35,
  DeviceProperties = 38,
  AttentionForward = 41,
  GroupedMatmul = 42,
  AttentionBackward = 43,
  BandMask = 44,
  Softmax = 45,
};

enum class AttributeType : int32_t {
  Handle = 0,
  DataType = 1,
  Boolean = 2,
  Int64 = 3,
  Float = 4,
  Double = 5,
  Pointer = 6,
  HeuristicsMode = 8,
  NumericalNote = 11,
  Descriptor = 15,
  BehaviorNote = 19,
  Int32 = 23,
  Char = 24,
  Fraction = 26,
};

/// Those that the model and the rules name.
enum class Attribute : int32_t {
  PointwiseMode = 0,
  PointwisePrecision = 1,
  ReluLowerClip = 3,
  ReluUpperClip = 4,
  ReluSlope = 5,
  EluAlpha = 6,
  SoftplusBeta = 7,
  SwishBeta = 8,
  PointwiseAxis = 9,
  ConvolutionComputeType = 100,
  ConvolutionMode = 101,
  Dilations = 102,
  FilterStrides = 103,
  PostPaddings = 104,
  PrePaddings = 105,
  SpatialDims = 106,
  HeuristicsMode = 200,
  HeuristicsGraph = 201,
  HeuristicsResults = 202,
  ConfigEngine = 300,
  PlanHandle = 400,
  PlanConfig = 401,
  PlanWorkspaceSize = 402,
  PlanText = 405,
  PlanKernelCache = 406,
  PointwiseAlpha1 = 754,
  PointwiseAlpha2 = 755,
  GraphHandle = 800,
  GraphOperations = 801,
  IsSameTopology = 804,
  Alignment = 900,
  TensorType = 901,
  Dimensions = 902,
  Strides = 903,
  VectorCount = 904,
  VectorDimension = 905,
  Uid = 906,
  IsVirtual = 907,
  IsByValue = 908,
  ReorderingMode = 909,
  RaggedOffsets = 913,
  PackUids = 1000,
  PackPointers = 1001,
  PackWorkspace = 1003,
  OverriddenUids = 1010,
  OverridingShapes = 1011,
  OverridingStrides = 1012,
  EngineIndex = 1301,
  NumericalNotes = 1303,
  BehaviorNotes = 1305,
  MatmulComputeType = 1500,
  ReductionOperator = 1600,
  ReductionComputeType = 1601,
  ResampleMode = 1700,
  ResampleComputeType = 1701,
  ResamplePrePaddings = 1704,
  ResampleStrides = 1705,
  ResampleWindow = 1706,
  ResamplePaddingMode = 1708,
  ResampleAlpha = 1713,
  ResampleBeta = 1714,
  ConcatInPlace = 1802,
  NormalizationMode = 2000,
  NormalizationPhase = 2001,
  NormalizationGradientMode = 2100,
  IsKernelCached = 2401,
  ForwardScores = 2812,
  StatisticsInBaseTwo = 3106,
};

enum class HeuristicsMode : int32_t { Fallback = 2, A = 3 };

enum class Need : uint8_t {
  Optional,
  Required,
  Expected,  // cuDNN goes on without it, with a default that is rarely meant
  ReadOnly,
};

/// What an operation does with a tensor.
enum class Flow : uint8_t {
  Unknown,
  Reads,    // each element for its own result, so that it may be overwritten in place
  Gathers,  // each element for many results
  Writes,
};

struct AttributeSpec {
  int32_t number;
  std::string_view suffix;  // of its name
  uint64_t types = 0;       // a bit for each AttributeType that cuDNN takes
  Need need = Need::Optional;
  bool isList = false;
  BackendKind part = BackendKind::None;  // what the descriptors that it holds must be
  Flow flow = Flow::Unknown;
  std::string_view meaning;  // of a tensor, its role; of an Expected attribute, the default
  /// It came after cuDNN 9.19, and may change what is computed in a way that the reference does not follow.
  bool isRecent = false;

  [[nodiscard]] Attribute id() const { return static_cast<Attribute>(number); }
  [[nodiscard]] bool takes(int64_t type) const { return type >= 0 && type < 64 && (types >> type & 1) != 0; }
};

enum class DescriptorRole : uint8_t {
  Part,
  Operation,
  Choice,  // of the search for a plan, in which failing is normal
};

struct DescriptorSpec {
  int32_t number;
  DescriptorRole role;
  std::string_view noun;
  std::string_view prefix;  // of its attributes' names
  std::vector<AttributeSpec> attributes;

  [[nodiscard]] BackendKind kind() const { return static_cast<BackendKind>(number); }
};

std::span<const DescriptorSpec> descriptorSpecs();

/// These are null for what is newer than the table.
const DescriptorSpec* findDescriptorSpec(BackendKind kind);
const AttributeSpec* findAttributeSpec(Attribute attribute);
const DescriptorSpec* ownerOf(Attribute attribute);

/// "CUDNN_ATTR_TENSOR_STRIDES".
std::string attributeName(Attribute attribute);
/// "tensor", "convolution operation".
std::string nounOf(BackendKind kind);
/// How the elements of such an attribute are stored. A fraction is two of them.
CType elementOf(AttributeType type);

}  // namespace cudnncheck
