#include "interpose/frameworks/pytorch_layers.h"

#include <algorithm>
#include <deque>

#include "checker/frames.h"

namespace cudnncheck {
namespace {

struct NamedLayer {
  PyAddress object;
  std::string path;
};

/// A ModuleList or a ModuleDict may lie between the two, and is never called. Empty if it is no descendant.
std::string pathBelow(PythonReader& python, const NamedLayer& ancestor, PyAddress wanted) {
  constexpr size_t mostSearched = 4096;
  std::deque<NamedLayer> waiting{ancestor};
  std::string found;
  for (size_t searched = 0; !waiting.empty() && found.empty() && searched < mostSearched; waiting.pop_front())
    python.forEachItem(python.attributeOf(waiting.front().object, "_modules"), [&](PyAddress name, PyAddress child) {
      waiting.push_back({child, waiting.front().path + '.' + python.textOf(name)});
      if (child == wanted) found = waiting.back().path;
      return ++searched, child == wanted;
    });
  return found;
}

/// As the program's own code spells it: a variable, or a part of one as in `model.encoder(x)`. Else its class.
std::string nameOfRoot(PythonReader& python, PyAddress root, std::span<const PythonFrame> outer) {
  std::vector<PythonFrame> callers;
  std::copy_if(outer.begin(), outer.end(), std::back_inserter(callers),
               [&](const PythonFrame& frame) { return !isInPythonPackage(python.textOf(frame.file)); });
  std::string name;
  const auto holdsIt = [&](PyAddress variable, PyAddress value) {
    if (value == root && !python.isText(variable, "self")) name = python.textOf(variable);
    if (name.starts_with('_')) name.clear();  // IPython keeps its outputs under such names
    return !name.empty();
  };
  const auto containsIt = [&](PyAddress variable, PyAddress value) {
    if (python.attributeOf(value, "_modules") != 0) name = pathBelow(python, {value, python.textOf(variable)}, root);
    return !name.empty();
  };
  for (const PythonFrame& frame : callers) {
    if (name.empty()) python.forEachVariable(frame, holdsIt);
    if (name.empty() && &frame == callers.data()) python.forEachVariable(frame, containsIt);
  }
  return name.empty() ? python.classNameOf(root) : name;
}

}  // namespace

PyAddress layerRunBy(PythonReader& python, const PythonFrame& frame) {
  const bool runsLayer = python.isText(frame.name, moduleCallName) || python.isText(frame.name, "forward");
  return runsLayer ? python.firstArgumentOf(frame) : 0;
}

std::vector<std::string> layerPaths(PythonReader& python, std::span<const PythonFrame> frames) {
  std::vector<std::string> paths(frames.size());
  std::vector<NamedLayer> outer;
  for (size_t depth = frames.size(); depth-- != 0;) {
    const PyAddress layer = layerRunBy(python, frames[depth]);
    if (layer == 0) continue;
    std::string& path = paths[depth];
    for (auto ancestor = outer.rbegin(); ancestor != outer.rend() && path.empty(); ++ancestor)
      path = ancestor->object == layer ? ancestor->path : pathBelow(python, *ancestor, layer);
    // From Python 3.11, a module that has set no attribute of its own has no dictionary.
    if (path.empty() &&
        (python.isText(frames[depth].name, moduleCallName) || python.attributeOf(layer, "_modules") != 0))
      path = nameOfRoot(python, layer, frames.subspan(depth + 1));
    if (!path.empty()) outer.push_back({layer, path});
  }
  return paths;
}

}  // namespace cudnncheck
