// The program fix-search, which libcudnncheck.so starts after cuDNN has refused a call. See protocol.h.
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "checker/model/graph/graph_recipe.h"
#include "reports/json.h"
#include "worker/fix_search/dry_run.h"
#include "worker/fix_search/protocol.h"
#include "worker/fix_search/search.h"
#include "worker/leave_program.h"
#include "worker/own_calls/loaded_cudnn.h"
#include "worker/own_calls/own_call.h"

namespace cudnncheck {
namespace {

using Clock = std::chrono::steady_clock;

/// It starts with every signal blocked, and the program may have ignored this one.
void allowAlarm() {
  std::signal(SIGALRM, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void endAfter(std::chrono::seconds limit) { alarm(static_cast<unsigned>(limit.count())); }

/// What is accepted unchanged was refused for a reason that a dry run lacks, so no change would be its cure.
Remedy searchNearCall(const Call& call, Remedy remedy, const OwnGpu& gpu) {
  const auto isAccepted = [&](const Candidate& changes, Remedy& found) { return dryRun(call, changes, gpu, found); };
  if (isAccepted({}, remedy)) return {};
  findRemedy({possibleChanges(call), 2, sizeAxesOf(call), Clock::now() + protocol::longestSearch, isAccepted}, remedy);
  return remedy;
}

Remedy searchNearGraph(const Graph& graph, bool hadPlan, Remedy remedy, const OwnGpu& gpu) {
  const Clock::time_point deadline = Clock::now() + protocol::longestGraphSearch;
  const GraphTrial unchanged = dryRun(graph, gpu);
  if (!unchanged.hasValidParts || (unchanged.engine && hadPlan && !unchanged.hadFailedRun)) return {};
  if (unchanged.engine) {
    remedy.changes = {fmt::format("use engine {}, which the heuristics propose in the mode {}", *unchanged.engine,
                                  unchanged.mode == HeuristicsMode::A ? "A" : "FALLBACK")};
    remedy.edits = {{"graph", "engine", *unchanged.engine}};
    return remedy;
  }
  const auto isAccepted = [&](const Candidate& changes, Remedy& found) {
    std::vector<Edit> edits;
    for (const Change& change : changes) edits.insert(edits.begin(), change.edits.begin(), change.edits.end());
    if (!dryRun(edited(graph, edits), gpu).engine) return false;
    return found.edits = std::move(edits), true;
  };
  findRemedy({possibleChanges(graph), 4, sizeAxesOf(graph), deadline, isAccepted}, remedy);
  return remedy;
}

Remedy searchNear(const Call& call, const OwnGpu& gpu) {
  if (gpu.library().call("cudnnGetVersion") != call.version)
    throw std::runtime_error("a second process gets another version of cuDNN");
  const Remedy none{.library = fmt::format("{} {}", call.library(), versionName(call.version)), .gpu = gpu.name()};
  return call.graph ? searchNearGraph(*call.graph, !call.failed(), none, gpu) : searchNearCall(call, none, gpu);
}

void answer(std::string text) {
  text += protocol::endOfMessage;
  if (write(STDIN_FILENO, text.data(), text.size()) < 0) _exit(1);
}

void serve(std::string_view uuid, std::span<char*> libraries) try {
  endAfter(protocol::longestExchange);
  LoadedCudnn library(libraries);
  const OwnGpu gpu(uuid, library);
  for (std::string request; std::getline(std::cin, request, protocol::endOfMessage);) {
    endAfter(protocol::longestExchange);
    answer(remedyJson(searchNear(lastCallIn(request), gpu)));
    endAfter(protocol::longestIdleness);
  }
} catch (const std::exception& error) {
  answer(error.what());
}

}  // namespace
}  // namespace cudnncheck

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "libcudnncheck.so starts this program by itself, to search for a fix.\n";
    return 2;
  }
  cudnncheck::leaveTheProgramBehind();
  cudnncheck::allowAlarm();
  cudnncheck::serve(argv[1], {argv + 2, argv + argc});
  _exit(0);  // cuDNN's destructors would look for the context that is gone
}
