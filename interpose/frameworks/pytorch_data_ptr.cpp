#include "interpose/frameworks/pytorch_data_ptr.h"

#include <dlfcn.h>

#include <array>

#include "interpose/frameworks/guarded.h"
#include "interpose/frameworks/pytorch_blocks.h"
#include "interpose/system/host_memory.h"

namespace cudnncheck {
namespace {

using PyObject = uint64_t;
using Method = PyObject (*)(PyObject self, PyObject arguments);
using IntegerReader = uint64_t (*)(PyObject integer);

/// CPython's PyMethodDef.
struct MethodEntry {
  const char* name;
  Method function;
  int flags;
  const char* documentation;
};

enum class Owner : uint8_t { Tensor, ConstTensor, Storage };

constinit std::array<Method, 3> realMethods{};
constinit IntegerReader addressInInteger = nullptr;
constinit PyObject integerType = 0;

/// In older versions, a flag comes before the at::Tensor. 0 if it is at neither place.
TensorHandle tensorIn(PyObject self) {
  static constinit std::atomic<uint64_t> knownOffset{0};
  if (knownOffset.load(std::memory_order_relaxed) == 0)
    for (const uint64_t offset : {16, 24})
      if (Libtorch::isTensorAt(self + offset)) knownOffset = offset;
  const uint64_t offset = knownOffset.load(std::memory_order_relaxed);
  return offset == 0 ? 0 : self + offset;
}

[[gnu::noinline]] void noteDataPtr(Owner owner, PyObject self, PyObject result) noexcept {
  constexpr uint64_t typeInObject = 8;
  if (result == 0 || wordAt(result + typeInObject) != integerType) return;
  guarded([&] {
    const TensorHandle tensor = owner == Owner::Storage ? 0 : tensorIn(self);
    if (tensor != 0 && noteAddressTaken(tensor)) return;
    if (const uint64_t address = addressInInteger(result)) noteBareAddressTaken(address);
  });
}

template <Owner owner>
PyObject dataPtr(PyObject self, PyObject arguments) {
  const PyObject result = realMethods[static_cast<size_t>(owner)](self, arguments);
  noteDataPtr(owner, self, result);
  return result;
}

/// In the table of that class or of a base. PyTorch builds its tables on the heap, where they can be written.
MethodEntry* findMethod(const void* classVariable, std::string_view name) {
  constexpr uint64_t methodsInType = 232, baseInType = 256;
  constexpr int takesNoArguments = 4;
  for (PyObject type = classVariable ? *static_cast<const PyObject*>(classVariable) : 0; type != 0;
       type = wordAt(type + baseInType))
    for (auto* entry = reinterpret_cast<MethodEntry*>(wordAt(type + methodsInType)); entry && entry->name; ++entry)
      if (entry->name == name) return entry->flags == takesNoArguments && !moduleAt(entry) ? entry : nullptr;
  return nullptr;
}

template <Owner owner>
bool replace(MethodEntry* entry) {
  if (!entry) return false;
  realMethods[static_cast<size_t>(owner)] = entry->function;
  std::atomic_ref(entry->function).store(dataPtr<owner>);
  return true;
}

}  // namespace

bool watchDataPtr() {
  const auto module = findPyTorchLibrary("libtorch_python.so");
  if (!module) return true;
  // A build without the interpreter's lock has other offsets, and this function.
  if (realDlsym()(RTLD_DEFAULT, "_Py_DecRefShared")) return false;
  integerType = reinterpret_cast<PyObject>(realDlsym()(RTLD_DEFAULT, "PyLong_Type"));
  addressInInteger = reinterpret_cast<IntegerReader>(realDlsym()(RTLD_DEFAULT, "PyLong_AsUnsignedLongMask"));
  if (integerType == 0 || !addressInInteger) return false;
  const void* tensorClass = module->find("THPVariableClass");
  replace<Owner::ConstTensor>(findMethod(tensorClass, "const_data_ptr"));  // older versions have none
  return replace<Owner::Tensor>(findMethod(tensorClass, "data_ptr")) &&
         replace<Owner::Storage>(findMethod(module->find("THPStorageClass"), "data_ptr"));
}

}  // namespace cudnncheck
