// One call as plain values: all that a rule may know, and all that a trace has to keep.
#pragma once

#include <bit>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checker/api/function.h"
#include "checker/model/framework_tensor.h"
#include "checker/model/object.h"
#include "checker/model/remedy.h"

namespace cudnncheck {

enum class Place : uint8_t {
  Unknown,
  Stack,
  Host,
  Pinned,
  Managed,
  Device,
  Freed,  // where device memory lies, but in no live allocation
  Wild,
};

/// Who has handed an allocation out.
enum class Allocator : uint8_t { Driver, DeclaredPool, PyTorch };

/// What an address is.
struct Memory {
  Place place = Place::Unknown;
  bool reachable = true;  // from the current device
  Allocator allocator = Allocator::Driver;
  int32_t device = -1;
  int64_t offset = 0;  // from the start of the allocation
  int64_t room = -1;   // up to its end; -1 if unknown
  uint64_t allocation = 0;

  /// Whether the allocation seems to be that of this buffer alone. Pools take theirs in multiples of 2 MiB.
  [[nodiscard]] bool boundsExactly(int64_t bytes) const {
    return room >= 0 &&
           (allocator != Allocator::Driver || room <= bytes || (offset == 0 && room % (int64_t{2} << 20) != 0));
  }
  /// Whether it is known to be another allocation than the one that was at its address.
  [[nodiscard]] bool replaces(uint64_t earlier) const {
    return allocation != 0 && earlier != 0 && allocation != earlier;
  }
  [[nodiscard]] bool isPyTorchs() const { return allocator == Allocator::PyTorch; }
  [[nodiscard]] bool isPlainHost() const { return place == Place::Stack || place == Place::Host; }
  [[nodiscard]] bool isDead() const { return place == Place::Freed || place == Place::Wild; }
};

/// The bytes at a host scalar. Eight where they can be read, whatever its type: the rest tells a double from a float.
struct ScalarBytes {
  uint64_t bits = 0;
  uint8_t count = 0;
};

/// What a device buffer holds. Only the option deep looks.
struct Scan {
  bool isKnown = false;
  uint64_t checksum = 0;
  uint64_t nonFinite = 0;  // elements
};

struct Scans {
  Scan before, after;
};

/// A scan apart from its call.
struct PlacedScan {
  size_t place = 0;  // as for `argumentAt`
  bool isAfter = false;
  Scan found;

  [[nodiscard]] bool isOfBadOutput() const { return isAfter && found.nonFinite != 0; }
};

/// The numbers that `Argument::values` holds for each entry of a perfResults array.
enum AlgorithmField : uint8_t { AlgorithmId, AlgorithmStatus, AlgorithmWorkspace, AlgorithmMathType, AlgorithmFields };

/// The numbers that `Argument::values` holds for a plan that has been finalized. Older traces have only the first.
enum PlanFact : uint8_t { PlanWorkspace, PlanUsesTf32, PlanCapability };

using Values = std::span<const int64_t>;

struct Argument {
  uint64_t bits = 0;  // an integer, an address, or a double
  /// Of a pointer, of an object that the model lacks, of a descriptor's dropout states, or a stream's device.
  Memory memory;
  /// A host array. After the call: a result, a descriptor that cuDNN filled (see `fillValue`), or for a byte count
  /// in a refused call, what its query says is needed, or for a plan that was finalized, its `PlanFact`s.
  Values values;
  /// Those that start at this address. The pointer was taken from one of them.
  std::span<const FrameworkTensor> tensors;
  const Scans* scans = nullptr;
  [[no_unique_address]] ScalarBytes scalar;

  // Given by `bind`.
  bool used = true;
  int64_t bytes = -1;  // what the call may touch; -1 if unknown
  const Object* object = nullptr;

  /// Whether the call uses memory there that is not known to be gone.
  [[nodiscard]] bool isLive() const { return used && bits != 0 && bytes != 0 && !memory.isDead(); }
  [[nodiscard]] int64_t integer() const { return static_cast<int64_t>(bits); }
  [[nodiscard]] double real() const { return std::bit_cast<double>(bits); }
  /// A size_t, with garbage capped so that it stays positive.
  [[nodiscard]] int64_t size() const { return integer() < 0 ? hugeSize : integer(); }
  [[nodiscard]] bool holdsOnly(int64_t value) const { return values.size() == 1 && values.front() == value; }
  [[nodiscard]] Scan before() const { return scans ? scans->before : Scan{}; }
  [[nodiscard]] Scan after() const { return scans ? scans->after : Scan{}; }
};

struct GraphTensor;

/// What a plan makes of a pointer in its variant pack.
struct TensorUse {
  int64_t uid = 0;
  const GraphTensor* tensor = nullptr;  // null if the plan's graph has none of that UID, or is unknown
  // What every run reads of it.
  uint64_t alignment = 1;
  bool isByValue = false, isWritten = false;
};

/// What a call of the graph API is given indirectly: a descriptor in an array, or a pointer in a variant pack.
struct Operand : Argument, TensorUse {};

struct Installation;

/// It owns nothing: see OwnedCall.
struct Call {
  const Function* function = nullptr;
  std::span<Argument> arguments;
  uint64_t number = 0;  // given only when a log or a trace is written
  Site site = 0;
  int64_t version = 0;  // of the library that receives it
  uint32_t thread = 0;  // from 1
  int32_t device = -1;  // the current one
  bool deviceReadsHostMemory = false;
  bool fromLibrary = false;  // a shared library finalizes a graph or a plan
  bool capturing = false;    // the handle's stream is; asked only where it matters
  bool skipped = false;
  const Installation* installation = nullptr;  // only if it may be to blame, before the call or after
  std::span<Operand> operands;
  std::string_view serialisedGraph;  // of a plan that is being loaded

  // Known once it has returned.
  int64_t result = 0;
  std::string_view reason;         // cuDNN's last error text
  std::string_view earlierFault;   // with which a kernel had ruined the context, if the call failed
  const Remedy* remedy = nullptr;  // if a fix was searched for

  // Given by `bind`.
  const Graph* graph = nullptr;             // that the call finalizes, plans for or runs
  const Object* dropout = nullptr;          // the descriptor whose states the call uses
  DataType scalarType = DataType::Untyped;  // in which the library reads alpha and beta, if that is known

  [[nodiscard]] const std::vector<Param>& params() const { return function->params; }
  [[nodiscard]] bool has(Name name) const { return function->find(name) != nullptr; }
  [[nodiscard]] const Param& param(Name name) const { return function->param(name); }
  const Argument& operator[](const Param& param) const { return arguments[param.index]; }
  Argument& operator[](const Param& param) { return arguments[param.index]; }
  const Argument& operator[](Name name) const { return (*this)[param(name)]; }

  [[nodiscard]] int64_t integer(Name name) const { return (*this)[name].integer(); }
  [[nodiscard]] double real(Name name) const { return (*this)[name].real(); }
  [[nodiscard]] Dims dims(Name name) const { return Dims((*this)[name].values); }
  template <class Enum>
  [[nodiscard]] Enum choice(Name name) const {
    return static_cast<Enum>(integer(name));
  }

  /// The contents of an object argument: null unless it is alive, set, and of the parameter's kind.
  template <class T>
  [[nodiscard]] const T* get(const Param& param) const {
    const Object* object = (*this)[param].object;
    return object && object->kind() == param.object ? object->get<T>() : nullptr;
  }
  template <class T>
  [[nodiscard]] const T* get(Name name) const {
    const Param* found = function->find(name);
    return found ? get<T>(*found) : nullptr;
  }
  [[nodiscard]] const Tensor* tensor(Name name) const { return get<Tensor>(name); }

  /// On which it launches its work: its handle's, or the one that it is given. Nothing if that is not known.
  [[nodiscard]] std::optional<uint64_t> stream() const {
    if (!function->handle) return has(arg::stream) ? std::optional((*this)[arg::stream].bits) : std::nullopt;
    const Handle* handle = get<Handle>(*function->handle);
    return handle ? std::optional(handle->stream) : std::nullopt;
  }

  [[nodiscard]] int32_t status() const { return function->result == CType::Int32 ? static_cast<int32_t>(result) : 0; }
  [[nodiscard]] Outcome outcome() const { return outcomeOf(function->api, version, status()); }
  [[nodiscard]] bool failed() const { return status() != 0; }
  [[nodiscard]] std::string statusName() const { return cudnncheck::statusName(function->api, version, status()); }
  [[nodiscard]] std::string_view library() const { return libraryName(function->api); }
  [[nodiscard]] bool isRefused() const { return outcome() == Outcome::BadParam || outcome() == Outcome::NotSupported; }
};

/// A place counts a call's arguments, and then its operands.
inline size_t placeCountOf(const Call& call) { return call.arguments.size() + call.operands.size(); }
inline const Argument& argumentAt(const Call& call, size_t place) {
  return place < call.arguments.size() ? call.arguments[place] : call.operands[place - call.arguments.size()];
}

}  // namespace cudnncheck
