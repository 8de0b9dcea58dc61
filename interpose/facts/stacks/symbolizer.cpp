#include "interpose/facts/stacks/symbolizer.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "checker/model/hash.h"
#include "interpose/facts/stacks/debug_info.h"
#include "interpose/frameworks/python_frames.h"
#include "interpose/frameworks/pytorch_operation.h"
#include "interpose/system/modules.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

constexpr size_t deepestStack = 32;

std::vector<Site> valuesOf(const std::vector<ReturnAddress>& addresses) {
  std::vector<Site> values(addresses.size());
  std::transform(addresses.begin(), addresses.end(), values.begin(), [](const ReturnAddress& a) { return a.value; });
  return values;
}

/// With no guard variable, which a fork could leave taken.
const std::vector<Module>& modulesInsideDriverCalls() {
  static constinit std::atomic<const std::vector<Module>*> known{nullptr};
  if (const auto* modules = known.load()) return *modules;
  auto* modules = new std::vector(loadedModules());
  std::erase_if(*modules, [](const Module& module) {
    return !module.soname().starts_with("libcuda") && !module.soname().starts_with("libcupti") &&
           !isOurs(reinterpret_cast<void*>(module.begin));
  });
  return *(known = modules);
}

}  // namespace

Stack Symbolizer::framesAt(Site site) {
  std::unique_lock lock(mutex_);
  if (site - 1 < stacks_.size()) {
    RawStack raw = stacks_[site - 1];
    lock.unlock();
    return nameStack(std::move(raw));
  }
  if (const auto known = cache_.find(site); known != cache_.end()) return known->second;
  lock.unlock();
  const Stack frames = framesOfReturnAddress(site, readsAll_);
  lock.lock();
  return cache_[site] = frames;
}

Site Symbolizer::innermostAddressOf(Site site) {
  const std::lock_guard lock(mutex_);
  return site - 1 < stacks_.size() ? stacks_[site - 1].addresses.front() : site;
}

std::string Symbolizer::positionOf(Site site) {
  std::unique_lock lock(mutex_);
  if (const auto known = positions_.find(site); known != positions_.end()) return known->second;
  lock.unlock();
  const std::string position = positionText(framesAt(site));
  lock.lock();
  return positions_[site] = position;
}

Symbolizer::RawStack Symbolizer::stackAbove(Site site, const std::vector<ReturnAddress>& unwound) {
  std::vector<Site> addresses = valuesOf(unwound);
  addresses.erase(addresses.begin(), std::find(addresses.begin(), addresses.end(), site));
  std::erase_if(addresses,
                [](Site address) { return address <= mostStacks || isOurs(reinterpret_cast<void*>(address)); });
  if (addresses.empty()) addresses.push_back(site);
  addresses.resize(std::min(addresses.size(), deepestStack));
  return {pythonFrames(), std::move(addresses)};
}

Stack Symbolizer::stackFrom(Site site) {
  return isWholeStack(site) ? framesAt(site) : nameStack(stackAbove(site, unwindStack(2 * deepestStack)));
}

Site Symbolizer::rememberStack(Site site) {
  return remember(stackAbove(site, unwindStack(2 * deepestStack)), Use::Place);
}

Site Symbolizer::rememberPath(Site site) {
  return recogniseOrRemember(site, mixed(hashOfPythonFrames(), site), Use::Path);
}

[[gnu::hot]] Site Symbolizer::rememberRun(Site site, LatestRun& latest) {
  const uint64_t position = pythonPositionOfCall();
  if (latest.position != position || position == outsidePython)
    latest = {position, recogniseOrRemember(site, mixed(position, site), Use::Run)};
  return latest.path;
}

[[gnu::hot]] uint64_t Symbolizer::hashOfPythonFramesIn(LatestRun& latest) {
  if (!latest.pythonFrames) {
    const std::lock_guard lock(mutex_);
    latest.pythonFrames = latest.path - 1 < stacks_.size() ? stacks_[latest.path - 1].pythonHash : 0;
  }
  return latest.pythonFrames.value_or(0);
}

Site Symbolizer::recogniseOrRemember(Site site, uint64_t hint, Use use) {
  const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
  if (const Site known = knownStacks_.find(frame, hint)) return known;
  std::vector<ReturnAddress> unwound = unwindStack(2 * deepestStack);
  const Site path = remember(stackAbove(site, unwound), use);
  knownStacks_.add(frame, hint, std::move(unwound), path);
  return path;
}

Site Symbolizer::rememberStackOutsideDriver(uint64_t hint) {
  const auto frame = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
  if (const Site known = knownStacks_.find(frame, hint)) return known;
  const std::vector<Module>& inner = modulesInsideDriverCalls();
  std::vector<ReturnAddress> unwound = unwindStack(deepestStack);
  std::vector<Site> addresses = valuesOf(unwound);
  const Site innermost = addresses.front();
  std::erase_if(addresses, [&](Site address) {
    return address <= mostStacks ||
           std::any_of(inner.begin(), inner.end(), [&](const Module& m) { return m.holds(address); });
  });
  const Site site = addresses.empty() ? innermost : remember({{}, std::move(addresses)}, Use::Place);
  knownStacks_.add(frame, hint, std::move(unwound), site);
  return site;
}

Site Symbolizer::remember(RawStack raw, Use use) {
  for (const Frame& frame : raw.python)
    raw.pythonHash = mixed(mixed(raw.pythonHash, std::hash<std::string>{}(frame.file + frame.layer)), frame.line);
  const uint64_t hash = std::accumulate(raw.addresses.begin(), raw.addresses.end(), raw.pythonHash, mixed<Site>);
  const std::lock_guard lock(mutex_);
  if (const auto known = stacksByHash_.find(hash); known != stacksByHash_.end()) return known->second;
  size_t& room = use == Use::Place ? roomForPlaces_ : roomForPaths_;
  if (room <= (use == Use::Run ? (mostStacks - mostPlaces) / 3 : 0)) return raw.addresses.front();
  --room;
  stacks_.push_back(std::move(raw));
  return stacksByHash_[hash] = stacks_.size();
}

Stack Symbolizer::nameStack(RawStack raw) {
  Stack stack = std::move(raw.python);
  const size_t deepest = stack.size() + deepestStack;
  for (const Site address : raw.addresses) {
    for (const Frame& frame : framesAt(address)) stack.push_back(frame);
    if (stack.size() >= deepest || stack.back().function == "main") break;
  }
  // A CUDA runtime that is linked statically, and the stubs that nvcc writes for a launch.
  const auto own = std::find_if_not(stack.begin(), stack.end(), [](const Frame& frame) {
    const std::string_view name = frame.function;
    const bool isRuntime = name.starts_with("cuda") && name.size() > 4 && std::isupper(name[4]) != 0;
    return isRuntime || name.starts_with("__cuda") || name.starts_with("libcudart_static") ||
           name.find("__device_stub_") != std::string_view::npos;
  });
  if (own != stack.end()) stack.erase(stack.begin(), own);
  return stack;
}

}  // namespace cudnncheck
