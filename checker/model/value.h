// What a handle or a descriptor is set to.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "checker/api/function.h"
#include "checker/model/graph/backend.h"
#include "checker/model/tensor.h"

namespace cudnncheck {

struct Occupancy;

struct Handle {
  int32_t device = -1;
  uint64_t stream = 0;
  Occupancy* occupancy =
      nullptr;  // null for cuBLAS. Never freed: a thread may be inside while another destroys the handle
  bool scalarsOnDevice = false;  // cuBLAS's pointer mode
};

/// CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION and CUDNN_FMA_MATH.
inline constexpr int64_t convertingMath = 2, fmaMath = 3;

struct Convolution {
  Dims padding, strides, dilation;
  int64_t mode = 0;
  DataType computeType = DataType::Float;
  int64_t groups = 1;
  int64_t mathType = 0;
  int64_t reorderType = 0;
};

struct Pooling {
  PoolingMode mode{};
  int64_t nanOption = 0;
  Dims window, padding, strides;

  [[nodiscard]] bool takesMaximum() const { return mode == PoolingMode::Max || mode == PoolingMode::MaxDeterministic; }
};

struct Activation {
  ActivationMode mode{};
  int64_t nanOption = 0;
  double coefficient = 0;
  double swishBeta = 1;
};

struct Lrn {
  int64_t window = 5;  // cuDNN's defaults
  double alpha = 1e-4, beta = 0.75, k = 2;
};

struct OpTensor {
  TensorOp op{};
  DataType computeType{};
  int64_t nanOption = 0;
};

struct Reduction {
  ReduceOp op{};
  DataType computeType{};
  int64_t nanOption = 0;
  bool wantsIndices = false;
  int64_t indicesType = 0;
};

struct TensorTransform {
  Format format{};
  Dims padBefore, padAfter, fold;
  int64_t direction = 0;
  int64_t rank = 0;
};

struct SpatialTransformer {
  DataType type{};
  Dims dims;
};

struct Dropout {
  double probability = 0;
  uint64_t states = 0;
  int64_t stateBytes = 0;
  uint64_t seed = 0;
  uint64_t allocation = 0;  // that held the states when they were given
};

struct Rnn {
  int64_t algo = 0;
  RnnCell cell{};
  RnnBias bias = RnnBias::Double;
  bool bidirectional = false;
  bool skipsInput = false;
  DataType type{}, mathPrecision{};
  int64_t mathType = 0;
  int64_t inputSize = 0;  // 0 if cudnnSetRNNDescriptor_v6 set it, which gives no type either
  int64_t hiddenSize = 0, projectionSize = 0, layers = 0;
  bool paddedIo = false;
  bool clips = false;
  double clipLow = 0, clipHigh = 0;
  bool biasIsDefault = false;

  [[nodiscard]] int64_t directions() const { return bidirectional ? 2 : 1; }
};

struct RnnData {
  DataType type{};
  RnnLayout layout{};
  int64_t steps = 0, batch = 0, vectorSize = 0;
  std::vector<int64_t> lengths;
  int64_t oddStep = -1;  // of descriptors for each step: the first that does not fit those before it
};

struct SeqData {
  enum Axis : uint8_t { Time, Batch, Beam, Vector };
  DataType type{};
  Dims dims;  // indexed by Axis
  Dims axes;  // outermost first
  std::vector<int64_t> lengths;
};

struct Attention {
  int64_t mode = 0, heads = 0;
  double softmaxScale = 0;
  DataType type{}, computeType{};
  int64_t mathType = 0;
  Dims sizes;        // Q, K, V
  Dims projections;  // Q, K, V, O
  int64_t maxQuerySteps = 0, maxKeySteps = 0, maxBatch = 0, maxBeam = 0;
};

struct CtcLoss {
  DataType computeType{};
  int64_t normalization = 0;
  bool skipsInfeasible = false;
  int64_t maxLabelLength = -1;  // -1: not given
};

struct FusedOperation {
  int64_t ops = 0;
};

/// A filter holds a Tensor too.
using Contents = std::variant<std::monostate, Handle, Tensor, Convolution, Pooling, Activation, Lrn, OpTensor,
                              Reduction, TensorTransform, SpatialTransformer, Dropout, Rnn, RnnData, SeqData, Attention,
                              CtcLoss, FusedOperation, Backend>;

enum class ObjectState : uint8_t {
  Blank,
  Set,
  Spoiled,  // its setter failed, which may have changed it or not
  Destroyed,
};

/// Equal for equal values, and never 0. That is what "the same settings" means for a descriptor.
using ValueId = uint64_t;

struct Value : std::enable_shared_from_this<Value> {
  Value(ObjectKind ofKind = {}, ObjectState inState = ObjectState::Blank, Contents with = {})
      : kind(ofKind), state(inState), contents(std::move(with)) {}

  ValueId id = 0;  // given by the ValueTable
  ObjectKind kind;
  ObjectState state;
  bool isUnique = false;  // it refers to other objects or to a graph, and so is equal to no other
  Contents contents;

  /// Null unless it is set and holds a T.
  template <class T>
  [[nodiscard]] const T* get() const {
    return state == ObjectState::Set ? std::get_if<T>(&contents) : nullptr;
  }

  /// The contents to change, keeping what earlier setters put there.
  template <class T>
  T& edit() {
    T* held = std::get_if<T>(&contents);
    return held ? *held : contents.emplace<T>();
  }
};

using ValueRef = std::shared_ptr<const Value>;

}  // namespace cudnncheck
