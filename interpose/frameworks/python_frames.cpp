#include "interpose/frameworks/python_frames.h"

#include <atomic>

#include "checker/model/hash.h"
#include "interpose/frameworks/pytorch_layers.h"
#include "interpose/frameworks/pytorch_operation.h"

namespace cudnncheck {
namespace {

/// The name of the function through which every module is called, once a frame of it has been seen.
constinit std::atomic<PyAddress> nameOfModuleCall{0};

}  // namespace

Stack pythonFrames() {
  if (const Stack* forward = framesOfForwardPass()) return *forward;
  PythonReader python;
  const std::vector<PythonFrame> frames = python.frames();
  for (const PythonFrame& frame : frames)
    if (python.isText(frame.name, moduleCallName)) nameOfModuleCall = frame.name;
  const std::vector<std::string> layers = layerPaths(python, frames);
  Stack stack;
  for (const PythonFrame& frame : frames)
    stack.push_back(
        {python.textOf(frame.name), python.textOf(frame.file), frame.line, "python", 0, layers[stack.size()]});
  return stack;
}

[[gnu::hot]] uint64_t hashOfPythonPosition() { return PythonReader::hashOfPosition(nameOfModuleCall) | outsidePython; }

uint64_t hashOfPythonFrames() {
  if (const Stack* forward = framesOfForwardPass()) return reinterpret_cast<uint64_t>(forward);
  PythonReader python;
  uint64_t hash = 0;
  // A notebook's cell may get the very addresses that an earlier one had, so its file counts by its text.
  for (const PythonFrame& frame : python.frames())
    hash = mixed(mixed(mixed(mixed(hash, frame.name), python.hashOfText(frame.file)), frame.line),
                 layerRunBy(python, frame));
  return hash;
}

}  // namespace cudnncheck
