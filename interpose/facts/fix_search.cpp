#include "interpose/facts/fix_search.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <filesystem>

#include "checker/model/fix_candidates.h"
#include "checker/model/graph/graph_recipe.h"
#include "checker/model/recipe.h"
#include "interpose/facts/driver.h"
#include "interpose/system/modules.h"
#include "reports/json.h"
#include "reports/save/excerpt.h"
#include "reports/trace_writer.h"
#include "worker/fix_search/protocol.h"
#include "worker/gpu_argument.h"

namespace cudnncheck {
namespace {

/// Well above what the searcher's context takes, so that the program's other threads still have room.
constexpr int64_t leastFreeGibibytes = 2;

/// With the very copies that the program has loaded, which no search path need lead to.
std::vector<std::string> searcherArguments(const std::string& gpu, int64_t version) {
  constexpr std::array helpers{"libcuda.so", "libcublasLt.so", "libnvrtc", "libnvJitLink.so"};
  std::vector<std::string> arguments{gpu};
  for (const Module& module : loadedModules())
    if (module.majorOf(Api::Cudnn) == version / 10000 ||
        std::any_of(helpers.begin(), helpers.end(),
                    [&](const char* start) { return module.soname().starts_with(start); }))
      arguments.push_back(module.absolutePath());
  return arguments;
}

}  // namespace

void FixSearch::dismissSearcher() {
  if (searcher_) searcher_->dismiss(Clock::now() + protocol::longestSearch);
  searcher_.reset();
}

Remedy FixSearch::search(const Call& call, const std::string& gpu, int64_t freeBytes) {
  const auto deadline = Clock::now() + std::min<Clock::duration>(protocol::longestExchange,
                                                                 left_ + (call.graph ? protocol::longestGraphSearch
                                                                                     : protocol::longestSearch));
  const bool isWaiting =
      searcher_ && searcher_->isReachable() && Clock::now() - lastAnswer_ < protocol::longestIdleness * 0.8;
  if (!isWaiting || searchersGpuAndVersion_ != std::pair(gpu, call.version)) {
    dismissSearcher();
    if (freeBytes >= 0 && freeBytes < leastFreeGibibytes << 30)
      throw std::runtime_error(fmt::format("the GPU has less than {} GiB free", leastFreeGibibytes));
    searcher_.emplace("fix-search", searcherArguments(gpu, call.version));
    searchersGpuAndVersion_ = {gpu, call.version};
  }
  trace::Excerpt request;
  request.add(call);
  const auto answer = searcher_->exchange(trace::header({}) + request.lines() + protocol::endOfMessage,
                                          protocol::endOfMessage, deadline);
  lastAnswer_ = Clock::now();
  if (!answer)
    throw std::runtime_error(lastAnswer_ < deadline
                                 ? "cuDNN crashed on a configuration that was tried in another process"
                                 : "cuDNN took too long");
  if (!answer->starts_with('{')) throw std::runtime_error(*answer);
  return parseRemedy(*answer);
}

void FixSearch::noteGpu(int32_t device) {
  const Driver* driver = Driver::get();
  const auto uuid = driver ? driver->uuidOf(device) : std::nullopt;
  const std::lock_guard lock(gpusMutex_);
  if (uuid) gpus_[device] = gpuArgument(*uuid);
}

FixSearch::Outcome FixSearch::remedyFor(const Call& call) {
  if (call.graph) return remedyFor(*call.graph, call.version, true);
  const Driver* driver = canBeRunAgain(call) ? Driver::get() : nullptr;
  if (!driver || driver->freeBytes() < 0) return {};  // the context is ruined
  return remedyFor(call, searchKey(call), call.get<Handle>(arg::handle)->device);
}

FixSearch::Outcome FixSearch::remedyFor(const Graph& graph, int64_t version, bool hadPlan) {
  if (version < cudnn9 || !canBeBuiltAgain(graph)) return {};
  OwnedCall request = finalizationOf(graph, version);
  request.result = hadPlan ? 0 : badParamStatus(Api::Cudnn, version);
  return remedyFor(request, mixed(mixed(graph.fingerprint, graph.device), hadPlan), graph.device);
}

FixSearch::Outcome FixSearch::remedyFor(const Call& call, uint64_t configuration, int32_t device) {
  std::unique_lock gpusLock(gpusMutex_);
  if (device < 0 && gpus_.size() == 1) device = gpus_.begin()->first;  // a graph need not have a handle
  if (!gpus_.contains(device)) return {};
  const std::string gpu = gpus_.at(device);
  gpusLock.unlock();
  const Driver* driver = Driver::get();
  const std::lock_guard lock(mutex_);
  const LongWork longWork;
  if (const auto known = known_.find(configuration); known != known_.end()) return {known->second};
  if (left_ <= Clock::duration::zero())
    return {.caveat = "The search for fixes has used up its time, which the option fix_seconds sets."};
  const int64_t freeBytes = driver->freeBytes();

  Outcome outcome;
  const auto start = Clock::now();
  try {
    outcome.remedy = std::make_shared<const Remedy>(search(call, gpu, freeBytes));
  } catch (const std::runtime_error& obstacle) {
    outcome.caveat = fmt::format("The search for a fix was given up: {}.", obstacle.what());
  }
  if (!expectsBursts_ || !outcome.remedy) dismissSearcher();
  left_ -= Clock::now() - start;
  known_[configuration] = outcome.remedy;
  return outcome;
}

}  // namespace cudnncheck
