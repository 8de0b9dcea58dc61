// Python's API needs the interpreter's lock. A thread inside cuDNN has usually given that up, and taking it again can
// deadlock, or abort an interpreter that is shutting down. So objects are read from memory, where no read can fault,
// with the help of a few functions that only read too.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace cudnncheck {

/// The address of an object; 0 for none, which has no contents.
using PyAddress = uint64_t;

struct PythonFrame {
  PyAddress frame, code;
  PyAddress name, file;  // strings
  int line;
};

class PythonReader {
 public:
  /// Returns true to stop.
  using ItemVisitor = std::function<bool(PyAddress key, PyAddress value)>;

  PythonReader();

  /// This thread's, which stand still meanwhile, innermost first. None unless it runs a CPython whose layout is known.
  std::vector<PythonFrame> frames();
  /// Of where they all stand, and of the first argument of each that runs that code object.
  static uint64_t hashOfPosition(PyAddress codeOfMethod);
  PyAddress firstArgumentOf(const PythonFrame& frame);
  /// The local ones first, and then the global ones.
  void forEachVariable(const PythonFrame& frame, const ItemVisitor& visit);

  std::string textOf(PyAddress string);
  /// Of its length and its last letters.
  uint64_t hashOfText(PyAddress string);
  bool isText(PyAddress string, std::string_view text);
  std::string classNameOf(PyAddress object);
  /// Among the first few of its `__dict__`, once the program has asked for that.
  PyAddress attributeOf(PyAddress object, std::string_view name);
  void forEachItem(PyAddress dictionary, const ItemVisitor& visit);

 private:
  struct Layout;
  struct Interpreter;

  static Interpreter findInterpreter(uint64_t moduleRevision);
  /// Calls `visit` with each frame that has code, and that code. `read` is like `field`.
  template <class Read, class Visit>
  static void forEachFrame(const Interpreter& python, const Read& read, const Visit& visit);
  /// 0 where nothing can be read.
  uint64_t field(PyAddress object, int64_t offset, int64_t bytes = 8);
  PyAddress localOf(const PythonFrame& frame, uint64_t index);

  const Interpreter* python_ = nullptr;
  const Layout* layout_ = nullptr;
  std::array<uint64_t, 32> readablePages_{};  // asking takes a system call
};

}  // namespace cudnncheck
