// The shape of a row of the API table: a function and what each of its parameters means.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "checker/api/names.h"
#include "checker/api/status.h"
#include "checker/model/tensor.h"

namespace cudnncheck {

struct Call;
struct Function;
struct Param;
class Settings;
struct Value;

/// How a value is passed, or stored in a host array.
enum class CType : uint8_t {
  Void,
  Int32,
  UInt32,
  Int64,
  UInt64,
  Float,
  Double,
  Pointer,
  AlgorithmResult,
  AsAttributeType
};

enum class Role : uint8_t {
  Number,
  Enum,
  Object,      // a handle or a descriptor
  NewObject,   // receives one
  Stream,      // a CUDA stream
  DeviceData,  // memory that kernels use
  HostArray,   // read during the call
  HostResult,  // written during the call
  Scale,       // alpha or beta: a host double for double data, else a float
  HostValue,   // one host value of the data's own type
  Opaque,      // passed on unexamined
};

enum class Access : uint8_t { Read, Write, ReadWrite };

enum class Presence : uint8_t {
  Required,
  Optional,
  IfNeeded,  // NULL is right or wrong depending on what cuDNN decides to use
};

enum class ObjectKind : uint8_t {
  Handle,
  Tensor,
  Filter,
  Convolution,
  Pooling,
  Activation,
  Lrn,
  OpTensor,
  ReduceTensor,
  TensorTransform,
  SpatialTransformer,
  Dropout,
  Rnn,
  RnnData,
  SeqData,
  Attention,
  CtcLoss,
  FusedConstPack,
  FusedVariantPack,
  FusedPlan,
  BlasHandle,
  Backend,
};

inline bool isHandle(ObjectKind kind) { return kind == ObjectKind::Handle || kind == ObjectKind::BlasHandle; }

enum class ObjectUse : uint8_t {
  Read,     // must have been set
  Inspect,  // may still be blank
  Set,
  Amend,  // one setting changes; a blank object stays blank
  Fill,   // cuDNN decides its contents
  Build,  // a step in the making of a backend descriptor, which the model follows also when it fails
  Destroy,
};

using Condition = bool (*)(const Settings&);
using ShapeRule = std::optional<Tensor> (*)(const Settings&);
using AlignmentRule = int64_t (*)(const Settings&, const Param&);
using Update = void (*)(const Call&, Value&);

/// What every call reads of a parameter comes first, to share a cache line.
struct alignas(64) Param {
  Role role = Role::Opaque;
  CType type = CType::Pointer;
  CType element = CType::Void;  // of a host array or result
  Access access = Access::Read;
  Presence presence = Presence::Required;
  ObjectKind object = ObjectKind::Handle;
  ObjectUse use = ObjectUse::Read;
  bool zeroIsUsual = false;                                 // a scale that weighs an old value
  uint8_t index = 0;                                        // resolved when the table is built
  int8_t extentIndex = -1;                                  // likewise
  uint64_t inPlaceMask = 0;                                 // likewise
  Condition usedIf = nullptr;                               // cuDNN ignores the argument when this is false
  ShapeRule shape = nullptr;                                // derives the extent where no one parameter gives it
  double least = -std::numeric_limits<double>::infinity();  // of the value, or of each element
  double most = std::numeric_limits<double>::infinity();
  AlignmentRule alignment = nullptr;  // in bytes, where more than an element is needed

  Name name;
  Name alias;                       // what the same parameter is called in the rest of its family
  Name extent;                      // the descriptor, byte count or element count that sizes the pointer
  Name returnedCount;               // the result that tells how much of a result array was written
  Name beta;                        // the scale that, unless 0, makes an output an input too
  Name weight;                      // the scale that, if 0, makes an input's contents irrelevant
  std::vector<Name> inPlaceWith;    // inputs that may be this very tensor
  std::string_view enumType;        // the header's typedef, also for arrays and results of enums
  std::vector<DataType> types;      // those that a setter takes, if not all
  const Function* query = nullptr;  // of a byte count: the function that says how much is needed
  const Param* answer = nullptr;    // and its result that does

  [[nodiscard]] bool isCalled(Name wanted) const { return name == wanted || alias == wanted; }
  [[nodiscard]] bool writes() const { return access != Access::Read; }
  [[nodiscard]] bool isHostPointer() const {
    return role == Role::HostArray || role == Role::HostResult || role == Role::Scale || role == Role::HostValue ||
           role == Role::NewObject;
  }
  [[nodiscard]] bool pointsToMemory() const { return role == Role::DeviceData || isHostPointer(); }
  /// cuDNN 8's array of one tensor descriptor for each time step, which the model takes as one RNN data descriptor.
  [[nodiscard]] bool listsSteps() const { return role == Role::HostArray && element == CType::Pointer; }
  [[nodiscard]] bool isDescriptor() const { return role == Role::Object || listsSteps(); }
  [[nodiscard]] bool isHandle() const { return role == Role::Object && cudnncheck::isHandle(object); }
  [[nodiscard]] bool isSizedBy(const Param& other) const { return extentIndex == static_cast<int8_t>(other.index); }
  [[nodiscard]] bool allows(double value) const { return value >= least && value <= most; }
};

enum class Purpose : uint8_t {
  Manage,        // creates, sets, reads or destroys an object
  Query,         // asks for a size or an algorithm; NOT_SUPPORTED is an answer
  Search,        // times algorithms; what it writes is junk
  Compute,       // launches work
  BackendBuild,  // assembles a graph or looks for a plan
  BackendRun,
  Undocumented,  // exported with no signature, so it cannot be wrapped
};

/// Which function of the graph API it is.
enum class Step : uint8_t { None, Create, Initialize, Set, Finalize, Get, Destroy, Run };

/// Of the computing functions whose parameters do not tell what they do.
enum class Family : uint8_t {
  Other,
  Activation,
  Softmax,
  Pooling,
  Lrn,
  DivisiveNormalization,
  Dropout,
  Sampler,
  Transform,
  Fill,
  BatchNormalization,
};

enum class Pass : uint8_t { None, Forward, Inference, Backward, BackwardWeights };

/// Some of a function's parameters, as bits.
class ParamSet {
 public:
  /// Gives `first + place` for each bit, be `first` a number or an address.
  template <class First>
  struct Range {
    First first;
    uint64_t bits;

    [[nodiscard]] Range begin() const { return *this; }
    [[nodiscard]] std::nullptr_t end() const { return nullptr; }
    bool operator!=(std::nullptr_t) const { return bits != 0; }
    void operator++() { bits &= bits - 1; }
    decltype(auto) operator*() const {
      if constexpr (std::is_pointer_v<First>)
        return *(first + std::countr_zero(bits));
      else
        return first + static_cast<size_t>(std::countr_zero(bits));
    }
  };

  void add(const Param& param) {
    first_ = &param - param.index;
    bits_ |= uint64_t{1} << param.index;
  }

  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] bool has(const Param& param) const { return (bits_ >> param.index & 1) != 0; }
  [[nodiscard]] size_t size() const { return static_cast<size_t>(std::popcount(bits_)); }
  [[nodiscard]] const Param& front() const { return *begin(); }
  [[nodiscard]] Range<const Param*> begin() const { return {first_, bits_}; }
  [[nodiscard]] std::nullptr_t end() const { return nullptr; }
  /// Their indices, for a loop that need not look at the parameters themselves.
  [[nodiscard]] Range<size_t> places() const { return {0, bits_}; }

 private:
  const Param* first_ = nullptr;
  uint64_t bits_ = 0;
};

inline constexpr size_t maxParams = 36;
inline constexpr std::string_view ltMatmulName = "cublasLtMatmul";

struct alignas(64) Function {
  Purpose purpose = Purpose::Manage;
  Step step = Step::None;
  Family family = Family::Other;
  CType result = CType::Int32;  // Int32 is a status
  bool onlyInCudnn8 = false;
  DataType elementType = DataType::Untyped;  // where the name gives it, as in cublasSgemm
  std::vector<Param> params;

  // From here to `placeOfName`, resolved when the table is built.
  uint16_t id = 0;
  Api api = Api::Cudnn;
  Pass pass = Pass::None;    // as its name says
  bool runsNetwork = false;  // it works with an RNN descriptor, and does not just set or read it
  bool bindsTwice = false;   // a setting lies in memory that can be read only once the call is bound
  bool createsHandle = false;
  bool changesSeveral = false;  // objects
  bool destroys = false;        // its first argument
  const Param* handle = nullptr;
  // These spare each step a walk over all parameters.
  ParamSet numbers;        // and enums and streams
  ParamSet pointers;       // all the others
  ParamSet objects;        // the object parameters, and any other that cuDNN fills like one
  ParamSet memory;         // those that point to memory, on either side
  ParamSet arrays;         // whose elements are settings
  ParamSet countedArrays;  // the host arrays whose length is another argument
  ParamSet deviceData;
  ParamSet scalars;
  ParamSet results;
  ParamSet changed;                                // the objects that the call creates or changes
  std::array<uint8_t, Name::count> placeOfName{};  // from 1, by name or alias

  std::string_view name;
  Update update = nullptr;  // applies the call to the value of the object that it creates, sets, amends or builds
  int64_t since = 0;        // a cuDNN version that has it: the first, if its headers say which

  [[nodiscard]] const Param* find(Name wanted) const {
    return placeOfName[wanted.id()] == 0 ? nullptr : &params[placeOfName[wanted.id()] - 1U];
  }
  /// Its parameter of the same name or alias as one of another function.
  [[nodiscard]] const Param* counterpart(const Param& other) const {
    const Param* same = find(other.name);
    return same || !other.alias ? same : find(other.alias);
  }
  /// Throws std::logic_error if there is no such parameter.
  [[nodiscard]] const Param& param(Name wanted) const {
    const Param* found = find(wanted);
    if (!found) refuseName(wanted);
    return *found;
  }
  [[noreturn]] void refuseName(Name wanted) const;

  [[nodiscard]] bool has(Name wanted) const { return find(wanted) != nullptr; }
  [[nodiscard]] bool isForward() const { return pass == Pass::Forward || pass == Pass::Inference; }
  [[nodiscard]] bool isBackward() const { return pass == Pass::Backward || pass == Pass::BackwardWeights; }
  [[nodiscard]] bool isLtMatmul() const { return api == Api::Cublas && has(arg::lightHandle); }
  [[nodiscard]] bool isBackend() const { return step != Step::None; }
  [[nodiscard]] bool launchesWork() const {
    return purpose == Purpose::Compute || purpose == Purpose::Search || purpose == Purpose::BackendRun;
  }
};

}  // namespace cudnncheck
