// The path of every call: check, forward, record.
#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>

#include "interpose/hooks/last_error.h"
#include "interpose/session.h"
#include "interpose/system/host_memory.h"
#include "interpose/system/own_errno.h"
#include "interpose/system/private_heap.h"
#include "interpose/system/uncancellable.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

/// What a thread keeps from call to call.
struct alignas(64) ThreadState {
  ThreadState(Session& ofSession, size_t capacity)
      : session(ofSession),
        verifier(session.verifier()),
        profiler(session.profiler()),
        listsCalls(session.listsCalls()),
        repeats(session.newRepeatCache(thisThreadsNumber(), capacity)),
        verdicts(capacity) {}

  // Of the call that it is in.
  const Target* target = nullptr;
  const Word* arguments = nullptr;
  Site site = 0;
  bool isRepeat = false, isBound = false;
  uint64_t job = 0;  // of the verifier

  Session& session;
  verify::Verifier* verifier;
  Profiler* profiler;
  bool listsCalls;
  RepeatCache repeats;
  VerdictCache verdicts;
  CheckedCall checked;
  Attachments attachments;
  Profiler::Stopwatch stopwatch;
  HeapCache smallBlocks;
};

constinit thread_local bool insideCall = false;
constinit thread_local uint32_t threadNumber = 0;
// No destructor: threads call cuDNN from their last moments too, and then get a new one.
constinit thread_local ThreadState* threadState = nullptr;
constinit std::atomic<uint32_t> threadsSeen{0};
constinit std::atomic<uint32_t> exitingThread{0};

void freeThreadState(void* state) {
  if (insideCall) return abandonThisThreadsWork();  // others would find it inside its handle for ever
  threadState = nullptr;
  delete static_cast<ThreadState*>(state);
}

[[gnu::cold, gnu::noinline]] ThreadState* newThreadState() noexcept try {
  static constinit pthread_key_t key{};
  static constinit std::atomic<int> keyStatus{0};  // 1 while it is being made, and then 2. No lock, for a fork's sake
  const Uncancellable uncancellable;
  const int savedErrno = errno;
  const char* capacity = std::getenv("CUDNNCHECK_CACHE_SIZE");  // for the test that the caches change no finding
  threadState =
      new ThreadState(currentSession(), capacity ? std::strtoul(capacity, nullptr, 10) : VerdictCache::usualCapacity);
  if (int none = 0; keyStatus.compare_exchange_strong(none, 1) && pthread_key_create(&key, freeThreadState) == 0)
    keyStatus = 2;
  if (keyStatus == 2) pthread_setspecific(key, threadState);
  errno = savedErrno;
  return threadState;
} catch (...) {
  return nullptr;
}

/// Tidying up hides no mistake that matters, and neither does a thread that the exit is about to cut off anyway.
void countUnchecked(const Function& function) {
  const bool destroys = function.name.find("Destroy") != std::string_view::npos;
  if (Session* session = startedSession();
      session && !destroys && (exitingThread == 0 || exitingThread == threadNumber))
    session->countUnchecked();
}

/// Whether a signal handler has jumped out of the call that this thread was in.
bool hasLeftItsCall(const Word* newArguments) {
  const ThreadState* state = threadState;
  if (!state || !state->arguments || !isOnStack(toWord(newArguments))) return false;
  const uint64_t mark = toWord(state->arguments + state->target->function->params.size());
  if (mark < threadStack.low || mark >= threadStack.high) return false;  // in a coroutine
  return state->arguments <= newArguments || peek(mark, sizeof(Site)) != state->site;
}

[[gnu::noinline]] void passUnchecked(const Target& target, const Word* arguments) noexcept {
  if (insideCall && hasLeftItsCall(arguments)) {
    abandonThisThreadsWork();
    insideCall = false;
  }
  if (!insideCall) countUnchecked(*target.function);
}

/// If checking fails, the call goes on without it.
[[gnu::cold, gnu::noinline]] void sayNotChecked(Session& session, const Function& function) noexcept try {
  const Uncancellable uncancellable;
  try {
    throw;
  } catch (const LockAbandoned&) {
    countUnchecked(function);
  } catch (const std::exception& error) {
    session.addLoss(fmt::format("{} was not fully checked: {}", function.name, error.what()));
  }
} catch (...) {
  return;  // no memory even to say so
}

/// `number` is given for a call that was taken for a repeat, and is already recorded.
[[gnu::noinline]] void enterPipeline(ThreadState& state, uint64_t number = 0) noexcept try {
  const Uncancellable uncancellable;
  state.isBound = false;
  RepeatCache::beginLearning();
  state.checked.begin(*state.target->function);
  Call& call = state.checked.call;
  for (const Word* word = state.arguments; Argument & argument : call.arguments) argument.bits = *word++;
  call.number = number;
  call.site = state.site;
  call.version = state.target->library->version();
  call.thread = threadNumber;
  state.session.before(state.checked, state.verdicts, *state.target->library);
  state.isBound = true;
} catch (...) {
  sayNotChecked(state.session, *state.target->function);
}

[[gnu::cold, gnu::noinline]] void keepErrorText(const Call& call, Binding& library) {
  if (!call.skipped) return releaseHeldError(fromWord<char*>(call.arguments[0].bits), call.arguments[1].bits);
  if (!library.hasErrorText()) return;
  discardLastError(library);
  setHeldError("skipped by cudnncheck, which found an error in the arguments");
}

[[gnu::noinline]] Word leavePipeline(ThreadState& state, Word result) noexcept try {
  const Uncancellable uncancellable;
  if (state.isRepeat && checkingHasStopped) return countUnchecked(*state.target->function), result;
  if (state.isRepeat) {
    state.attachments = state.repeats.attachments();
    enterPipeline(state, state.repeats.callNumber());
  }
  Call& call = state.checked.call;
  const Target& target = *state.target;
  call.skipped &= !state.isRepeat;
  if (call.skipped) result = static_cast<Word>(badParamStatus(call.function->api, call.version));
  call.result = static_cast<int64_t>(result);
  if (!state.isBound) return result;
  if (checkingHasStopped) return countUnchecked(*target.function), result;
  if (call.skipped || (call.function->result == CType::Void && call.has(arg::message)))
    keepErrorText(call, *target.library);
  state.session.after(state.checked, *target.library);
  if (!state.session.suspectsInstallation()) state.repeats.learn(target.layout, state.checked, state.attachments);
  return result;
} catch (...) {
  sayNotChecked(state.session, *state.target->function);
  return result;
}

[[gnu::hot, gnu::noinline]] void beginVerifying(ThreadState& state) noexcept try {
  const Uncancellable uncancellable;
  if (!state.isRepeat)
    state.attachments.verified = state.isBound ? state.verifier->bind(state.checked, *state.target) : nullptr;
  const auto& verified = (state.isRepeat ? state.repeats.attachments() : state.attachments).verified;
  if (verified) state.job = state.verifier->begin(verified);
} catch (...) {
  sayNotChecked(state.session, *state.target->function);
}

[[gnu::hot, gnu::noinline]] void endVerifying(ThreadState& state, Word result) noexcept try {
  const Uncancellable uncancellable;
  const uint64_t job = std::exchange(state.job, 0);
  const Call* call = !state.isRepeat && state.isBound ? &state.checked.call : nullptr;
  if (call) state.verifier->noteResult(*call, *state.target->library);
  if (job == 0) return;
  state.verifier->end(job, static_cast<int32_t>(result) != 0, call, *state.target->library);
  if (constexpr uint64_t often = 64; job % often == 1) state.session.keepCountsCurrent();
} catch (...) {
  sayNotChecked(state.session, *state.target->function);
}

[[gnu::hot, gnu::noinline]] void startStopwatch(ThreadState& state) noexcept try {
  const Target& target = *state.target;
  auto& profiled = state.attachments.profiled = nullptr;
  state.stopwatch.isRunning = false;
  if (!target.layout.launchesWork) {
    state.stopwatch.launching = nullptr;
    return state.profiler->start(state.stopwatch, *target.function);
  }
  const Uncancellable uncancellable;
  if (state.isRepeat || state.isBound)
    profiled =
        state.isRepeat ? state.repeats.attachments().profiled : state.profiler->bind(state.checked, *target.library);
  state.stopwatch.launching = profiled;
  state.profiler->start(state.stopwatch, *target.function);
} catch (...) {
  sayNotChecked(state.session, *state.target->function);
}

[[gnu::hot, gnu::noinline]] void addToProfile(ThreadState& state, Word result) noexcept try {
  const Uncancellable uncancellable;
  const CheckedCall* checked = !state.isRepeat && state.isBound ? &state.checked : nullptr;
  state.profiler->add(state.stopwatch, *state.target, checked, static_cast<int32_t>(result) != 0);
  // A call that is timed is in no capture, and in no search that the pause would mislead.
  if (state.stopwatch.slot && state.profiler->isSnapshotDue()) state.session.keepProfileCurrent();
} catch (...) {
  sayNotChecked(state.session, *state.target->function);
}

[[gnu::always_inline]] inline bool enterAsRepeat(ThreadState& state) noexcept try {
  const Target& target = *state.target;
  return state.repeats.enter(target.layout, *target.function, state.arguments, state.site, toWord(&target));
} catch (...) {
  return false;
}

[[gnu::always_inline]] inline bool leaveAsRepeat(ThreadState& state, Word result) noexcept try {
  if (!state.repeats.leave(state.target->layout, state.arguments, state.site, result)) return false;
  if (state.listsCalls && state.target->layout.launchesWork) state.session.keepCountsCurrent();
  return true;
} catch (...) {
  sayNotChecked(state.session, *state.target->function);
  return true;
}

[[gnu::cold, gnu::noinline]] const Target* findTarget(uint16_t id, Route route, void* returnAddress,
                                                      KnownTargets& known) noexcept try {
  const Uncancellable uncancellable;
  const int savedErrno = errno;
  const Function& function = apiTable()[id];
  const Target* target = Binding::of(function.api, route, returnAddress).target(function, route, known);
  errno = savedErrno;
  if (!insideCall && target && !target->callerIsLibrary) {
    insideCall = true;
    target->library->version();  // which starts cuDNN up; what that does to errno, the program's call would have done
    insideCall = false;
  }
  return target;
} catch (...) {
  return nullptr;
}

/// Without us, the loader would have ended the program in just this way.
[[noreturn, gnu::noinline]] void failAsTheLoaderWould(uint16_t id) noexcept {
  const Function& function = apiTable()[id];
  printToStderr(
      noticeText(fmt::format("symbol lookup error: no loaded {} has {}", libraryName(function.api), function.name)));
  _exit(127);
}

}  // namespace

constinit std::atomic<bool> anyThreadCancelsAnywhere{false};  // here, it lies beside the other flags of every call

void forgetThreadStateInChild() { threadState = nullptr; }

void noteExitOnThisThread() {
  exitingThread = thisThreadsNumber();
  if (std::exchange(insideCall, false)) abandonThisThreadsWork();
}

bool isInsideCall() { return insideCall; }
void setInsideCall(bool inside) { insideCall = inside; }
uint32_t thisThreadsNumber() { return threadNumber != 0 ? threadNumber : threadNumber = ++threadsSeen; }

[[gnu::hot, gnu::flatten]] Passage beforeCall(uint16_t function, Route route, const Word* arguments,
                                              void* returnAddress, KnownTargets& known) noexcept {
  const Target* target = known.last.load(std::memory_order_acquire);
  if (!target || !target->serves(route, returnAddress)) [[unlikely]] {
    target = findTarget(function, route, returnAddress, known);
    if (!target) failAsTheLoaderWould(function);
    if (!insideCall) known.last = target;  // the library's own calls would push the program's out
  }
  if (target->callerIsLibrary) [[unlikely]]
    return {target->real, false};
  if (insideCall || checkingHasStopped.load(std::memory_order_relaxed)) [[unlikely]] {
    passUnchecked(*target, arguments);
    return {target->real, false};
  }

  insideCall = true;
  ThreadState* state = threadState ? threadState : newThreadState();
  if (!state) return {target->real, insideCall = false};
  state->target = target;
  state->arguments = arguments;
  state->site = reinterpret_cast<Site>(returnAddress);
  const int savedErrno = ownErrno();
  state->isRepeat = enterAsRepeat(*state);
  if (!state->isRepeat) [[unlikely]]
    enterPipeline(*state);
  if (state->verifier && (!state->isRepeat || target->layout.launchesWork)) [[unlikely]]
    beginVerifying(*state);
  if (state->profiler) [[unlikely]]
    startStopwatch(*state);
  ownErrno() = savedErrno;
  return {!state->isRepeat && state->checked.call.skipped ? nullptr : target->real, true};
}

[[gnu::hot, gnu::flatten]] Word afterCall(Word result) noexcept {
  if (ThreadState* state = threadState) {  // which a fork inside the call leaves behind
    const int savedErrno = ownErrno();
    const bool isTimed = state->profiler && state->stopwatch.isRunning;
    if (isTimed) [[unlikely]]
      state->profiler->stop(state->stopwatch);
    if (!state->isRepeat || !leaveAsRepeat(*state, result)) [[unlikely]]
      result = leavePipeline(*state, result);
    if (state->verifier && (!state->isRepeat || state->job != 0)) [[unlikely]]
      endVerifying(*state, result);
    if (isTimed) [[unlikely]]
      addToProfile(*state, result);
    ownErrno() = savedErrno;
    state->arguments = nullptr;
  }
  insideCall = false;
  return result;
}

}  // namespace cudnncheck
