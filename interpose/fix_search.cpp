#include "interpose/fix_search.h"

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "interpose/dry_run.h"

namespace cudnncheck {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto longestSearch = 2s;

constinit std::atomic<pid_t> searchingProcess{0};  // not a flag, which a forked child would inherit

bool isSearching() { return searchingProcess == getpid(); }

/// A search that was left behind must not be inside cuDNN while that is torn down.
void awaitSearch() {
  for (const auto end = Clock::now() + 30s; isSearching() && Clock::now() < end;) std::this_thread::sleep_for(1ms);
}

Remedy search(const Call& call, CUcontext context, Binding& library, Clock::time_point deadline) {
  Remedy remedy;
  const Rehearsal* rehearsal = Rehearsal::enter(context, library);
  if (!rehearsal) return remedy;
  remedy.library = fmt::format("{} {}", call.library(), versionName(call.version));
  remedy.gpu = rehearsal->gpuName();
  // What is accepted unchanged was refused for a reason that a dry run lacks, so no change would be its cure.
  if (dryRun(call, {}, library, *rehearsal, remedy)) return {};
  for (const Candidate& candidate : neighboursOf(call)) {
    remedy.complete = Clock::now() < deadline;
    if (!remedy.complete) break;
    ++remedy.tried;
    if (dryRun(call, candidate, library, *rehearsal, remedy)) break;
  }
  return remedy;
}

/// While it lives, this thread cannot be cancelled, and a thread that it starts takes none of the program's signals.
class Undisturbed {
 public:
  Undisturbed() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &signals_);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation_);
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;
  ~Undisturbed() {
    pthread_setcancelstate(cancellation_, nullptr);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  }

 private:
  sigset_t signals_{};
  int cancellation_ = 0;
};

Remedy searchAside(const Call& call, CUcontext context, Binding& library) {
  const Undisturbed undisturbed;
  const auto deadline = Clock::now() + longestSearch;
  std::packaged_task<Remedy()> task([copy = CallCopy(call), context, &library, deadline] {
    setInsideCall(true);
    searchingProcess = getpid();
    const std::unique_ptr<void, void (*)(void*)> done(&searchingProcess, [](void*) { searchingProcess = 0; });
    return search(copy, context, library, deadline);
  });
  std::future<Remedy> answer = task.get_future();
  std::thread(std::move(task)).detach();
  if (answer.wait_until(deadline + 200ms) == std::future_status::ready) return answer.get();
  std::atexit(awaitSearch);
  return {.complete = false};
}

}  // namespace

std::shared_ptr<const Remedy> FixSearch::remedyFor(const Call& call, Binding& library) {
  if (!canBeRehearsed(call)) return nullptr;
  const std::string configuration = configurationOf(call);
  const std::lock_guard lock(mutex_);
  if (const auto known = known_.find(configuration); known != known_.end()) return known->second;
  ranOut_ = left_ <= 0s;
  CUcontext context = ranOut_ || isSearching() ? nullptr : Rehearsal::currentContext();
  if (!context) return nullptr;
  const auto start = Clock::now();
  const auto remedy = std::make_shared<const Remedy>(searchAside(call, context, library));
  left_ -= Clock::now() - start;
  return known_[configuration] = remedy;
}

}  // namespace cudnncheck
