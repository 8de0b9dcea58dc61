#include "interpose/frameworks/libtorch.h"

#include <dlfcn.h>

#include <atomic>

#include "checker/model/prefetch.h"
#include "interpose/system/host_memory.h"
#include "interpose/system/uncancellable.h"

namespace cudnncheck {
namespace {

// A TensorImpl has its storage here, and a StorageImpl its data. PyTorch's own function for the address would copy a
// tensor that is shared lazily, and prints an error for some others.
constexpr uint64_t afterReferenceCounts = 16;

/// 0 where nothing can be read.
uint64_t carefulWordAt(uint64_t address) {
  return address % sizeof(uint64_t) == 0 && readableBytes(address, sizeof(uint64_t)) != 0 ? wordAt(address) : 0;
}

/// Tells objects of one class from all else by its name, since a library may have its own copy of the virtual table.
class ObjectClass {
 public:
  constexpr explicit ObjectClass(std::string_view name) : name_(name) {}

  /// For a null pointer, or one to an object of some class. Until one of this class was seen, it may be anything.
  bool includes(uint64_t object) {
    const uint64_t known = table_.load(std::memory_order_relaxed);
    if (object == 0 || known == 0) return object != 0 && includesWhateverIsAt(object);
    return wordAt(object) == known || (wordAt(object) != otherTable_ && includesWhateverIsAt(object));
  }

  [[gnu::cold, gnu::noinline]] bool includesWhateverIsAt(uint64_t object) {
    const uint64_t table = carefulWordAt(object), type = carefulWordAt(table - sizeof(uint64_t));
    const uint64_t name = carefulWordAt(type + sizeof(uint64_t));
    if (readableBytes(name, std::ssize(name_)) != std::ssize(name_) ||
        std::string_view(reinterpret_cast<const char*>(name), name_.size()) != name_)
      return otherTable_ = table, false;
    return table_ = table, true;
  }

  [[nodiscard]] bool wasSeen() const { return table_ != 0; }

 private:
  std::string_view name_;
  std::atomic<uint64_t> table_{0}, otherTable_{0};  // the latest of each answer
};

constinit ObjectClass plainTensors("N3c1010TensorImplE"), storages("N3c1011StorageImplE");
constinit std::atomic<bool> isUnknownVersion{false};
constinit std::atomic<uint64_t> placeOfFields{0};

/// In a StorageImpl, the device and the size follow the data's address and its deleter.
uint64_t hashOfStorage(uint64_t storage) {
  const uint64_t device = storage + afterReferenceCounts + 3 * sizeof(uint64_t);
  return wordAt(device + sizeof(uint64_t)) << 16 ^ (wordAt(device) & 0xFFFF);
}

/// By the numbers of c10::ScalarType, which PyTorch's files hold and which therefore stay.
DataType dataTypeOf(int32_t scalarType) {
  switch (scalarType) {
    case 0: return DataType::UInt8;
    case 1: return DataType::Int8;
    case 3: return DataType::Int32;
    case 4: return DataType::Int64;
    case 5: return DataType::Half;
    case 6: return DataType::Float;
    case 7: return DataType::Double;
    case 11: return DataType::Boolean;
    case 15: return DataType::BFloat16;
    case 23: return DataType::Fp8E5M2;
    case 24: return DataType::Fp8E4M3;
    default: return DataType::Untyped;
  }
}

}  // namespace

[[gnu::noinline]] Tensor layoutOf(const InlineShape& shape, DataType type) {
  const bool isInline = shape.rank <= InlineShape::capacity;
  const int64_t* sizes = isInline ? shape.sizes.data() : reinterpret_cast<const int64_t*>(shape.sizes[0]);
  const int64_t* strides = isInline ? shape.strides.data() : sizes + shape.rank;
  return {.type = type, .dims = Dims(std::span(sizes, shape.rank)), .strides = Dims(std::span(strides, shape.rank))};
}

std::optional<Module> findPyTorchLibrary(std::string_view soname) {
  for (Module& module : loadedModules())
    if (module.soname() == soname) return module.pin(), std::move(module);
  return std::nullopt;
}

[[gnu::hot]] const Libtorch* Libtorch::get() {
  static constinit std::atomic<const Libtorch*> loaded{nullptr};
  if (isUnknownVersion.load(std::memory_order_relaxed)) return nullptr;
  if (const Libtorch* known = loaded.load(std::memory_order_acquire)) return known;
  const Uncancellable uncancellable;
  if (Libtorch torch; torch.load())
    loaded = new Libtorch(torch);
  else
    isUnknownVersion = true;
  dlerror();
  return loaded;
}

[[gnu::cold, gnu::noinline]] bool Libtorch::load() {
  const auto library = findPyTorchLibrary("libtorch_cpu.so");
  const auto find = [&]<class T>(T& found, const char* name) {
    return (found = reinterpret_cast<T>(library->find(name))) != nullptr;
  };
  if (library) find(nextSequenceNumber, "_ZN2at15sequence_number4peekEv");
  return library && find(rank_, "aoti_torch_get_dim") && find(offset_, "aoti_torch_get_storage_offset") &&
         find(storageBytes_, "aoti_torch_get_storage_size") && find(sizes_, "aoti_torch_get_sizes") &&
         find(strides_, "aoti_torch_get_strides") && find(type_, "aoti_torch_get_dtype") &&
         find(deviceType_, "aoti_torch_get_device_type");
}

bool Libtorch::isKnownToBeUnreadable() { return isUnknownVersion; }

bool Libtorch::isTensorAt(uint64_t address) { return plainTensors.includesWhateverIsAt(wordAt(address)); }

[[gnu::hot]] void Libtorch::prefetch(std::span<const TensorHandle> tensors) {
  constexpr uint64_t line = 64;
  const auto load = [](uint64_t address) { cudnncheck::prefetch(reinterpret_cast<const void*>(address)); };
  for (const TensorHandle tensor : tensors)
    for (const uint64_t offset : {uint64_t{0}, line, 2 * line}) load(wordAt(tensor) + afterReferenceCounts + offset);
  for (const TensorHandle tensor : tensors)
    if (wordAt(tensor) != 0) load(wordAt(wordAt(tensor) + afterReferenceCounts));
}

[[gnu::hot]] uint64_t Libtorch::startOfStorage(TensorHandle tensor) {
  const uint64_t object = wordAt(tensor);
  const uint64_t storage = plainTensors.includes(object) ? wordAt(object + afterReferenceCounts) : 0;
  if (storages.includes(storage)) return wordAt(storage + afterReferenceCounts);
  if (storage != 0 && !storages.wasSeen()) isUnknownVersion = true;
  return 0;
}

/// Asking PyTorch's C functions about every tensor would take long. So they only say where the fields of one tensor
/// lie, and prove that those are what we take them for. Returns their offset, or 0.
[[gnu::cold, gnu::noinline]] uint64_t Libtorch::findFields(TensorHandle tensor) const {
  constexpr uint64_t furthest = 256;
  int64_t rank = 0, offset = 0;
  int32_t type = 0;
  const int64_t *sizes = nullptr, *strides = nullptr;
  const int32_t failure = rank_(tensor, &rank) | offset_(tensor, &offset) | type_(tensor, &type) |
                          sizes_(tensor, &sizes) | strides_(tensor, &strides);
  if (failure != 0 || static_cast<size_t>(rank) > InlineShape::capacity) return 0;
  const uint64_t address = reinterpret_cast<uint64_t>(sizes) - offsetof(InlineShape, sizes),
                 place = address - wordAt(tensor);
  const auto* fields = reinterpret_cast<const TensorFields*>(address);
  if (place < furthest && strides == fields->shape.strides.data() &&
      fields->shape.rank == static_cast<uint64_t>(rank) && fields->offset == offset && fields->scalarType == type &&
      fields->elements == Dims(std::span(sizes, fields->shape.rank)).product())
    return placeOfFields = place;
  isUnknownVersion = true;
  return 0;
}

[[gnu::hot]] TensorView Libtorch::view(TensorHandle tensor) const {
  // Those with no memory include the meta and fake ones, whose sizes may be symbols.
  const uint64_t start = startOfStorage(tensor);
  uint64_t place = placeOfFields.load(std::memory_order_relaxed);
  if (start == 0 || (place == 0 && (place = findFields(tensor)) == 0)) return {};
  const auto* fields = reinterpret_cast<const TensorFields*>(wordAt(tensor) + place);
  const DataType type = dataTypeOf(fields->scalarType);
  if (type == DataType::Untyped || fields->shape.rank > Dims::capacity) return {};
  return {fields->offset == 0 ? start : start + static_cast<uint64_t>(fields->offset * elementBytes(type)), type,
          fields, hashOfStorage(wordAt(wordAt(tensor) + afterReferenceCounts))};
}

std::optional<Libtorch::Storage> Libtorch::storageOf(TensorHandle tensor) const {
  Storage storage{startOfStorage(tensor), 0};
  return storage.start != 0 && storageBytes_(tensor, &storage.bytes) == 0 ? std::optional(storage) : std::nullopt;
}

bool Libtorch::isOnGpu(TensorHandle tensor) const {
  int32_t type = 0;
  return startOfStorage(tensor) != 0 && deviceType_(tensor, &type) == 0 && type == pyTorchsCudaDevice;
}

}  // namespace cudnncheck
