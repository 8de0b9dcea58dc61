#include "interpose/frameworks/python_frames.h"

#include <atomic>

#include "checker/model/hash.h"
#include "interpose/frameworks/pytorch_layers.h"
#include "interpose/frameworks/pytorch_operation.h"
#include "interpose/frameworks/xla_operation.h"

namespace cudnncheck {
namespace {

/// The code of the function through which every module is called, once a frame of it has been seen.
constinit std::atomic<PyAddress> codeOfModuleCall{0};

}  // namespace

Stack pythonFrames() {
  const Stack* forward = framesOfForwardPass();
  return forward ? *forward : ownPythonFrames();
}

Stack ownPythonFrames() {
  PythonReader python;
  const std::vector<PythonFrame> frames = python.frames();
  for (const PythonFrame& frame : frames)
    if (python.isText(frame.name, moduleCallName)) codeOfModuleCall = frame.code;
  const std::vector<std::string> layers = layerPaths(python, frames);
  Stack stack;
  for (const PythonFrame& frame : frames)
    stack.push_back(
        {python.textOf(frame.name), python.textOf(frame.file), frame.line, "python", 0, layers[stack.size()]});
  if (const std::string* name = xlaOperation()) {
    if (stack.empty()) stack.push_back({"a thread of XLA's", "", 0, "python"});
    stack.front().layer = *name;
  }
  return stack;
}

[[gnu::hot]] uint64_t hashOfPythonPosition() {
  const uint64_t position = PythonReader::hashOfPosition(codeOfModuleCall);
  return (position ^ reinterpret_cast<uint64_t>(xlaOperation())) | outsidePython;
}

uint64_t hashOfPythonFrames() {
  if (const Stack* forward = framesOfForwardPass()) return reinterpret_cast<uint64_t>(forward);
  PythonReader python;
  auto hash = reinterpret_cast<uint64_t>(xlaOperation());
  // A notebook's cell may get the very addresses that an earlier one had, so its file counts by its text.
  for (const PythonFrame& frame : python.frames())
    hash = mixed(mixed(mixed(mixed(hash, frame.name), python.hashOfText(frame.file)), frame.line),
                 layerRunBy(python, frame));
  return hash;
}

}  // namespace cudnncheck
