// The session's place in the life of the process: load, first call, fork and exit.
#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "installation/module_list_lock.h"
#include "interpose/facts/declared_blocks.h"
#include "interpose/facts/stacks/debug_info.h"
#include "interpose/frameworks/exact_bounds.h"
#include "interpose/frameworks/pytorch_blocks.h"
#include "interpose/frameworks/pytorch_operation.h"
#include "interpose/frameworks/xla_operation.h"
#include "interpose/hooks/static_cudnn.h"
#include "interpose/session.h"
#include "interpose/system/private_heap.h"
#include "interpose/system/slow_step.h"
#include "reports/results_folder.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

/// Taken at load, because a program may change its folder or clear its environment before it calls cuDNN.
struct Surroundings {
  std::string options;
  ResultsFolder resultsFolder;
  std::filesystem::path workingFolder;
};

const Surroundings& surroundings() {
  static const Surroundings* const taken = [] {
    const auto valueOf = [](const char* variable) {
      const char* value = std::getenv(variable);
      return value ? value : "";
    };
    std::error_code ignored;
    return new Surroundings{valueOf(optionsVariable),
                            {valueOf(resultsFolderVariable), valueOf(stderrVariable)},
                            std::filesystem::current_path(ignored)};
  }();
  return *taken;
}

constinit std::atomic<Session*> session{nullptr};
constinit Mutex starting;

Session* startSession() {
  Options options;
  for (const std::string& problem : parseOptions(surroundings().options, options))
    printToStderr(noticeText(fmt::format("{}: {}", optionsVariable, problem)));
  if (!options.conflict().empty())
    printToStderr(noticeText(fmt::format("{}: {}", optionsVariable, options.conflict())));
  options.resolvePathsFrom(surroundings().workingFolder);
  const SlowStep slow;
  const bool leavesFiles = !(options.json + options.html + options.sarif + options.timeline + options.trace).empty();
  const ResultsFolder& folder = surroundings().resultsFolder;
  return new Session(
      options, folder,
      leavesFiles ? identifyJob(fmt::format("{}={}", optionsVariable, surroundings().options), folder.path) : Job{});
}

constinit thread_local bool holdsModuleList = false;

/// Not for ever: a signal handler may fork on a thread that is reading the list.
void holdModuleListForFork() {
  holdsModuleList = moduleListLock.try_lock_until(std::chrono::system_clock::now() + std::chrono::seconds(2));
}

void releaseModuleListInParent() {
  if (holdsModuleList) moduleListLock.unlock();
}

/// The parent's session may hold locks that nobody will release here, and its files are the parent's. The child starts
/// its own if it calls cuDNN, to which inherited objects are merely unknown.
void forgetSessionInChild() {
  session = nullptr;
  restartHeapInChild();
  forgetOtherThreadsWork();
  keepDebugInfoInChild();
  forgetThreadStateInChild();
  noteFork();
  forgetPyTorchBlocksInChild();
  forgetOperationsInChild();
  forgetDeclaredBlocksInChild();
  new (&starting) Mutex;
  new (&moduleListLock) std::shared_timed_mutex;
}

void finishSession(int status, void* /*data*/) noexcept {
  int wanted = 0;
  try {
    const Uncancellable uncancellable;
    for (const std::string& path : checkingHasStopped ? std::vector<std::string>() : modulesWithStaticCudnn())
      currentSession().addCaveat(path + std::string(staticCudnnCaveat));
    if (Session* running = session) wanted = running->finish(status);
  } catch (...) {
    return;  // out of memory at exit: the findings are already printed
  }
  if (status == 0 && wanted != 0) std::exit(wanted);  // glibc allows this, and carries on with what is left to do
}

// A handler that is registered this early runs after every destructor, so the summary counts their calls too.
[[gnu::constructor]] void onLoad() {
  if (Options options; !surroundings().options.empty()) {
    parseOptions(surroundings().options, options);  // problems are said at the first call
    if (options.exactBounds) askFrameworksForExactBounds();
    if (options.jaxNames) listenToXla();
  }
  on_exit(finishSession, nullptr);
  pthread_atfork(holdModuleListForFork, releaseModuleListInParent, forgetSessionInChild);
}

}  // namespace

Session* startedSession() { return session.load(std::memory_order_acquire); }

Session& currentSession() {
  if (!startedSession())
    if (const std::lock_guard lock(starting); !session) session = startSession();
  Session& running = *session;
  if (Watcher* watcher = running.watcher()) watcher->start();
  return running;
}

}  // namespace cudnncheck
