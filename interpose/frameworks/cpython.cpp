#include "interpose/frameworks/cpython.h"

#include <algorithm>
#include <filesystem>

#include "checker/model/hash.h"
#include "interpose/system/host_memory.h"
#include "interpose/system/known_mappings.h"
#include "interpose/system/modules.h"

namespace cudnncheck {
namespace {

constexpr size_t mostPythonFrames = 64, mostItems = 4096;
constexpr int64_t absent = -1;

// Offsets that every version shares. A free-threaded build does not, and its objects then fail every test of type.
constexpr int64_t typeInObject = 8, lengthInTuple = 16;
constexpr int64_t nameInType = 24, flagsInType = 168, dictionaryOffsetInType = 288, managedDictionary = -24;
constexpr int64_t keysInDictionary = 32, valuesInDictionary = 40;

constexpr uint64_t firstOwnerWithoutCode = 3, isDictionaryFlag = uint64_t{1} << 29;
constexpr uint64_t withoutTag = ~uint64_t{3};  // 3.14 tags the pointers in a frame

}  // namespace

/// Offsets in CPython's 64-bit structures.
struct PythonReader::Layout {
  uint64_t version;
  int64_t frameInThread, frameInCFrame;                       // the second where the first leads to a _PyCFrame
  int64_t caller, code, instruction, owner, globals, locals;  // in a frame
  int64_t bytecode, file, name, localNames;                   // in a code object
  int64_t itemsInTuple, itemsInValues;                        // the second for a dictionary that shares its keys
};

/// What the interpreter exports. It is read from the modules' own tables, since dlsym must not run under a lock.
struct PythonReader::Interpreter {
  uint64_t moduleRevision = 0;
  const Layout* layout = nullptr;  // null if there is none that is known
  uint64_t unicodeType = 0, codeType = 0;
  int (*isInitialized)() = nullptr;  // false again once it begins to shut down
  uint64_t (*thisThread)() = nullptr;
  int64_t (*lengthOf)(uint64_t string) = nullptr;
  char32_t (*letterAt)(uint64_t string, int64_t index) = nullptr;
  int (*lineInCode)(uint64_t code, int offset) = nullptr;
};

PythonReader::Interpreter PythonReader::findInterpreter(uint64_t moduleRevision) {
  static constexpr std::array layouts{
      Layout{0x030A, 24, absent, 24, 32, 96, absent, 48, 352, absent, 104, 112, 72, 24, 0},
      Layout{0x030B, 56, 8, 48, 32, 56, 69, 8, 72, 184, 112, 120, 96, 24, 0},
      Layout{0x030C, 56, 0, 8, 0, 56, 70, 24, 72, 192, 112, 120, 96, 24, 0},
      Layout{0x030D, 72, absent, 8, 0, 56, 70, 24, 72, 200, 112, 120, 96, 24, 8},
      Layout{0x030E, 72, absent, 8, 0, 56, 74, 24, 80, 208, 112, 120, 96, 32, 8},
  };
  std::vector<Module> modules = loadedModules();  // the executable comes first, and may have copies of the types
  std::erase_if(modules, [](const Module& m) { return !m.path.empty() && !m.soname().starts_with("libpython"); });
  const auto find = [&]<class T>(T& found, std::string_view name) {
    for (const Module& module : modules)
      if (!found) found = reinterpret_cast<T>(module.addressOf(name));
    return static_cast<bool>(found);
  };
  Interpreter python{moduleRevision};
  const unsigned long* stated = nullptr;
  if (uint64_t sinceThreeTen = 0;
      !find(sinceThreeTen, "PyGC_Disable") || !find(python.isInitialized, "Py_IsInitialized") ||
      !find(python.unicodeType, "PyUnicode_Type") || !find(python.codeType, "PyCode_Type") ||
      !find(python.thisThread, "PyGILState_GetThisThreadState") || !find(python.lengthOf, "PyUnicode_GetLength") ||
      !find(python.letterAt, "PyUnicode_ReadChar") || !find(python.lineInCode, "PyCode_Addr2Line"))
    return python;
  const uint64_t version = find(stated, "Py_Version") ? *stated >> 16 : layouts.front().version;  // it came with 3.11
  for (const Layout& layout : layouts)
    if (layout.version == version) python.layout = &layout;
  return python;
}

PythonReader::PythonReader() {
  static constinit thread_local Interpreter python;
  if (const uint64_t revision = moduleListRevision(); revision != python.moduleRevision)
    python = findInterpreter(revision);
  python_ = &python;
  if (python.layout && python.isInitialized() != 0) layout_ = python.layout;
}

uint64_t PythonReader::field(PyAddress object, int64_t offset, int64_t bytes) {
  const uint64_t address = object + static_cast<uint64_t>(offset), page = address / smallestPage;
  if (object == 0 || address % static_cast<uint64_t>(bytes) != 0) return 0;
  uint64_t& known = readablePages_[page % readablePages_.size()];
  if ((known != page || page == 0) && readableBytes(address, bytes) != bytes) return 0;
  known = page;
  return peek(address, bytes);
}

template <class Read, class Visit>
[[gnu::always_inline]] inline void PythonReader::forEachFrame(const Interpreter& python, const Read& read,
                                                              const Visit& visit) {
  const Layout& layout = *python.layout;
  PyAddress frame = read(python.thisThread(), layout.frameInThread, 8);
  if (layout.frameInCFrame != absent) frame = read(frame, layout.frameInCFrame, 8);
  for (size_t seen = 0, visited = 0; frame != 0 && visited < mostPythonFrames && seen < 4 * mostPythonFrames;
       ++seen, frame = read(frame, layout.caller, 8)) {
    if (layout.owner != absent && read(frame, layout.owner, 1) >= firstOwnerWithoutCode) continue;
    if (!visit(frame, read(frame, layout.code, 8) & withoutTag)) break;
    ++visited;
  }
}

std::vector<PythonFrame> PythonReader::frames() {
  std::vector<PythonFrame> found;
  if (!layout_) return found;
  const auto read = [this](PyAddress object, int64_t offset, int64_t bytes) { return field(object, offset, bytes); };
  forEachFrame(*python_, read, [&](PyAddress frame, PyAddress code) {
    if (field(code, typeInObject) != python_->codeType) return false;
    const uint64_t instruction = field(frame, layout_->instruction);
    // Before 3.11, it is the number of an instruction of two bytes, not its address.
    const uint64_t offset = layout_->bytecode == absent ? 2 * instruction : instruction - code - layout_->bytecode;
    const int line = python_->lineInCode(code, static_cast<int>(offset));
    found.push_back({frame, code, field(code, layout_->name), field(code, layout_->file), line});
    return true;
  });
  return found;
}

/// Once the thread's frames have been read with care, they are known to have the layout, and need no more tests.
[[gnu::hot]] uint64_t PythonReader::hashOfPosition(PyAddress codeOfMethod) {
  static constinit thread_local const Interpreter* proven = nullptr;
  if (!proven) [[unlikely]] {
    PythonReader careful;
    if (careful.frames().empty()) return 0;
    proven = careful.python_;
  }
  const Interpreter& python = *proven;
  if (!python.layout || python.isInitialized() == 0) return 0;
  const auto read = [](PyAddress object, int64_t offset, int64_t bytes = 8) {
    return object == 0 ? 0 : peek(object + static_cast<uint64_t>(offset), bytes);
  };
  uint64_t hash = 0;
  forEachFrame(python, read, [&](PyAddress frame, PyAddress code) {
    hash = mixed(hash ^ code, read(frame, python.layout->instruction));
    if (code == codeOfMethod) hash = mixed(hash, read(frame, python.layout->locals) & withoutTag);
    return true;
  });
  return hash;
}

PyAddress PythonReader::localOf(const PythonFrame& frame, uint64_t index) {
  return field(frame.frame + index * sizeof(PyAddress), layout_->locals) & withoutTag;
}

PyAddress PythonReader::firstArgumentOf(const PythonFrame& frame) {
  return field(field(frame.code, layout_->localNames), lengthInTuple) == 0 ? 0 : localOf(frame, 0);
}

void PythonReader::forEachVariable(const PythonFrame& frame, const ItemVisitor& visit) {
  const PyAddress names = field(frame.code, layout_->localNames);
  for (uint64_t index = 0; index < std::min(field(names, lengthInTuple), mostItems); ++index)
    if (visit(field(names + index * sizeof(PyAddress), layout_->itemsInTuple), localOf(frame, index))) return;
  forEachItem(field(frame.frame, layout_->globals), visit);
}

std::string PythonReader::textOf(PyAddress string) {
  constexpr int64_t longest = 4096;
  if (field(string, typeInObject) != python_->unicodeType) return {};
  std::u32string letters(static_cast<size_t>(std::clamp<int64_t>(python_->lengthOf(string), 0, longest)), 0);
  for (size_t index = 0; index < letters.size(); ++index) {
    const char32_t letter = python_->letterAt(string, static_cast<int64_t>(index));
    letters[index] = letter >= 0xD800 && letter < 0xE000 ? U'\uFFFD' : letter;  // stands for a byte that is no text
  }
  return std::filesystem::path(letters).string();
}

uint64_t PythonReader::hashOfText(PyAddress string) {
  constexpr int64_t mostLetters = 24;
  const int64_t length = field(string, typeInObject) == python_->unicodeType ? python_->lengthOf(string) : 0;
  auto hash = static_cast<uint64_t>(length);
  for (int64_t index = std::max<int64_t>(length - mostLetters, 0); index < length; ++index)
    hash = mixed(hash, python_->letterAt(string, index));
  return hash;
}

bool PythonReader::isText(PyAddress string, std::string_view text) {
  if (field(string, typeInObject) != python_->unicodeType || python_->lengthOf(string) != std::ssize(text))
    return false;
  return std::all_of(text.begin(), text.end(), [&, index = int64_t{0}](char letter) mutable {
    return python_->letterAt(string, index++) == static_cast<char32_t>(letter);
  });
}

std::string PythonReader::classNameOf(PyAddress object) {
  constexpr size_t longest = 128;
  std::string name;
  const uint64_t letters = field(field(object, typeInObject), nameInType);
  for (uint64_t letter = 0; name.size() < longest && (letter = field(letters, std::ssize(name), 1)) != 0;)
    name += static_cast<char>(letter);
  return name;
}

PyAddress PythonReader::attributeOf(PyAddress object, std::string_view name) {
  const auto offset = static_cast<int64_t>(field(field(object, typeInObject), dictionaryOffsetInType));
  PyAddress found = 0;
  int left = 64;
  forEachItem(offset == 0 ? 0 : field(object, offset > 0 ? offset : managedDictionary),
              [&](PyAddress key, PyAddress value) {
                if (isText(key, name)) found = value;
                return found != 0 || --left == 0;
              });
  return found;
}

void PythonReader::forEachItem(PyAddress dictionary, const ItemVisitor& visit) {
  if ((field(field(dictionary, typeInObject), flagsInType) & isDictionaryFlag) == 0) return;
  const uint64_t keys = field(dictionary, keysInDictionary), values = field(dictionary, valuesInDictionary);
  // The entries follow a table of indices. Each ends with a key and a value, and may start with a hash.
  uint64_t count = field(keys, 24), entries = keys + 32 + (uint64_t{1} << (field(keys, 9, 1) & 63));
  bool hasHashes = field(keys, 10, 1) == 0;
  if (layout_->version == 0x030A) {
    const uint64_t slots = field(keys, 8), indexBytes = slots <= 0xFF ? 1 : (slots <= 0xFFFF ? 2 : 4);
    count = field(keys, 32);
    entries = keys + 40 + slots * indexBytes;
    hasHashes = true;
  }
  for (uint64_t index = 0; index < std::min(count, mostItems); ++index) {
    const uint64_t entry = entries + (hasHashes ? 24 * index + 8 : 16 * index);
    const PyAddress value = values != 0 ? field(values + 8 * index, layout_->itemsInValues) : field(entry, 8);
    if (value != 0 && visit(field(entry, 0), value)) return;
  }
}

}  // namespace cudnncheck
