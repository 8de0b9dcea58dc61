// The path of every call: check, forward, record.
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "interpose/last_error.h"
#include "interpose/session.h"
#include "interpose/shortcuts.h"
#include "reports/text.h"

namespace cudnncheck {
namespace {

constinit thread_local bool insideCall = false;
constinit thread_local uint32_t threadNumber = 0;
constinit std::atomic<uint32_t> threadsSeen{0};

/// One call while it is being checked. If checking fails, the call goes on without it.
class CheckedCall {
 public:
  CheckedCall(const Function& function, Binding& library, const Word* words, void* returnAddress) noexcept
      : library_(library) {
    auto* arguments = reinterpret_cast<Argument*>(storage_.data());
    for (size_t index = 0; index < function.params.size(); ++index)
      (new (arguments + index) Argument)->bits = words[index];
    call_.function = &function;
    call_.arguments = {arguments, function.params.size()};
    call_.thread = threadNumber;
    call_.site = reinterpret_cast<Site>(returnAddress);
    guarded([&] {
      session_ = &currentSession();
      session_->before(call_, library_);
    });
  }
  CheckedCall(const CheckedCall&) = delete;
  CheckedCall& operator=(const CheckedCall&) = delete;
  ~CheckedCall() { std::destroy(call_.arguments.begin(), call_.arguments.end()); }

  [[nodiscard]] bool isSkipped() const noexcept { return call_.skipped; }

  void finish(Word result) noexcept {
    call_.result = static_cast<int64_t>(result);
    if (call_.skipped && library_.hasErrorText()) {
      guarded([&] { discardLastError(library_); });
      setHeldError("skipped by cudnncheck, which found an error in the arguments");
    } else if (call_.function->result == CType::Void && call_.function->name == "cudnnGetLastErrorString") {
      releaseHeldError(fromWord<char*>(call_.arguments[0].bits), call_.arguments[1].bits);
    }
    if (session_) guarded([&] { session_->after(call_, library_); });
  }

 private:
  template <class Step>
  void guarded(const Step& step) noexcept try {
    try {
      step();
    } catch (const std::exception& error) {
      if (session_)
        session_->addCaveat(fmt::format("{} was not fully checked: {}", call_.function->name, error.what()));
    }
  } catch (...) {
    return;  // no memory even to say so
  }

  Binding& library_;
  Session* session_ = nullptr;
  Call call_;
  alignas(Argument) std::array<std::byte, maxParams * sizeof(Argument)> storage_;  // only the used part is constructed
};

struct Target {
  Binding* library = nullptr;
  void* real = nullptr;
};

[[gnu::noinline]] Target findTarget(const Function& function, Route route, void* returnAddress) noexcept try {
  Binding& library = Binding::of(function.api, route, returnAddress);
  return {&library, library.real(function)};
} catch (...) {
  return {};
}

/// Without us, the loader would have ended the program in just this way.
[[noreturn, gnu::noinline]] void failAsTheLoaderWould(const Function& function) noexcept {
  printToStderr(
      noticeText(fmt::format("symbol lookup error: no loaded {} has {}", libraryName(function.api), function.name)));
  _exit(127);
}

/// `result` is given if a shortcut has already made the call, and it failed.
[[gnu::noinline]] Word checkInFull(const Function& row, Target target, const Word* arguments, void* returnAddress,
                                   std::optional<Word> result) {
  target.library
      ->version();  // the first call starts cuDNN up; what that does to errno, the program's call would have done
  int savedErrno = errno;
  alignas(CheckedCall) std::array<std::byte, sizeof(CheckedCall)> storage;
  auto* checked = new (storage.data()) CheckedCall(row, *target.library, arguments, returnAddress);
  errno = savedErrno;
  if (!result)
    result = checked->isSkipped() ? badParamStatus(row.api, target.library->version())
                                  : wrapperOf(row.id).forward(target.real, arguments);
  savedErrno = errno;
  checked->finish(*result);
  checked->~CheckedCall();
  errno = savedErrno;
  return *result;
}

Word check(const Function& row, Target target, const Word* arguments, void* returnAddress) {
  Session* session = row.shortcut == Shortcut::None ? nullptr : startedSession();
  Checker* checker = session ? session->checkerForShortcuts(*target.library) : nullptr;
  const auto site = reinterpret_cast<Site>(returnAddress);
  if (!checker || !isPlainlyRight(row, arguments, site, checker->objects()))
    return checkInFull(row, target, arguments, returnAddress, std::nullopt);
  const Word result = wrapperOf(row.id).forward(target.real, arguments);
  if (result != 0 && row.result == CType::Int32 && row.shortcut != Shortcut::Destroy)
    return checkInFull(row, target, arguments, returnAddress, result);
  recordPlainCall(row, arguments, site, checker->objects());
  checker->count(row, threadNumber);
  return result;
}

}  // namespace

void passCallsOfThisThreadOn() { insideCall = true; }

// Nothing with a destructor is alive while cuDNN runs. This library has its own copy of the unwinder, which could not
// take part if the program's unwound through here, as it does when a thread is cancelled.
Word intercept(uint16_t function, Route route, const Word* arguments, void* returnAddress) {
  const int savedErrno = errno;
  const Function& row = apiTable()[function];
  const Target target = findTarget(row, route, returnAddress);
  if (!target.real) failAsTheLoaderWould(row);
  errno = savedErrno;
  if (insideCall || target.library->callerIsLibrary()) return wrapperOf(function).forward(target.real, arguments);
  insideCall = true;
  if (threadNumber == 0) threadNumber = ++threadsSeen;
  const Word result = check(row, target, arguments, returnAddress);
  insideCall = false;
  return result;
}

}  // namespace cudnncheck
