#include "interpose/system/detached_process.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <memory>
#include <span>
#include <system_error>

#include "interpose/system/modules.h"

// glibc's other name for clone. ThreadSanitizer takes the usual one for a fork.
extern "C" int uninterceptedClone(int (*)(void*), void*, int, void*, ...) asm("__clone");

namespace cudnncheck {
namespace {

/// Shared with two processes that borrow our memory while we wait. They make nothing but system calls.
struct Spawning {
  char **arguments, **variables;
  int socket;
  std::span<const int> inherited;
  int error = 0;
  alignas(16) char stacks[2][size_t{1} << 16];
};

[[gnu::no_sanitize("address", "thread", "undefined")]] int becomeTheCommand(void* data) {
  auto* launch = static_cast<Spawning*>(data);
  syscall(SYS_setsid);
  syscall(SYS_dup3, launch->socket, STDIN_FILENO, 0);
  syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
  for (const int descriptor : launch->inherited) syscall(SYS_fcntl, descriptor, F_SETFD, 0);
  syscall(SYS_execve, launch->arguments[0], launch->arguments, launch->variables);
  launch->error = errno;
  return 1;
}

/// An exec would turn our own child into one that sends SIGCHLD, so it leaves that to a child of its own.
[[gnu::no_sanitize("address", "thread", "undefined")]] int startAnOrphan(void* data) {
  auto* launch = static_cast<Spawning*>(data);
  char* stack = launch->stacks[0] + sizeof launch->stacks[0];
  if (uninterceptedClone(becomeTheCommand, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, launch) < 0) launch->error = errno;
  return 0;
}

std::vector<char*> pointersTo(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string pathOf(std::string_view worker) {
  const auto ours = moduleAt(reinterpret_cast<const void*>(&pathOf)).value_or(Module{});
  const auto root = std::filesystem::weakly_canonical(ours.absolutePath()).parent_path().parent_path();
  return root / "libexec/cudnncheck" / worker;
}

/// The program's, without its tools and its logs.
std::vector<std::string> workerEnvironment() {
  constexpr std::array dropped{"LD_PRELOAD=", "LD_AUDIT=", "LD_DEBUG",   "CUDA_INJECTION", "NVTX_INJECTION",
                               "CUDA_LOG",    "CUDNN_LOG", "CUBLAS_LOG", "CUBLASLT_LOG"};
  std::vector<std::string> kept;
  for (char** entry = environ; entry && *entry; ++entry)
    if (std::none_of(dropped.begin(), dropped.end(),
                     [&](const char* start) { return std::string_view(*entry).starts_with(start); }))
      kept.emplace_back(*entry);
  return kept;
}

}  // namespace

DetachedProcess::DetachedProcess(std::string_view worker, std::vector<std::string> arguments,
                                 std::vector<int> inherited) {
  std::vector<std::string> command = std::move(arguments), environment = workerEnvironment();
  command.insert(command.begin(), pathOf(worker));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::generic_category(), command.front());
  OwnDescriptor farEnd;
  socket_.adopt(ends[0]);
  farEnd.adopt(ends[1]);
  std::vector<char*> words = pointersTo(command), variables = pointersTo(environment);
  const std::unique_ptr<Spawning> launch(new Spawning{words.data(), variables.data(), farEnd.number(), inherited});

  sigset_t all, before;  // none of the program's handlers may run in those two
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  const int child =
      uninterceptedClone(startAnOrphan, std::end(launch->stacks[1]), CLONE_VM | CLONE_VFORK, launch.get());
  if (child < 0) launch->error = errno;
  if (child > 0) waitpid(child, nullptr, __WALL);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (launch->error != 0) throw std::system_error(launch->error, std::generic_category(), command.front());
}

bool DetachedProcess::await(short event, Deadline deadline) const {
  for (pollfd watched{socket_.number(), event};;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
    const int ready = left > 0 ? poll(&watched, 1, static_cast<int>(left)) : 0;
    if (ready >= 0 || errno != EINTR) return ready > 0 && isReachable();
  }
}

bool DetachedProcess::receive(std::string& text, Deadline deadline) {
  std::array<char, 4096> part{};
  const ssize_t count = await(POLLIN, deadline) ? recv(socket_.number(), part.data(), part.size(), MSG_DONTWAIT) : 0;
  if (count > 0) text.append(part.data(), static_cast<size_t>(count));
  return count > 0;
}

std::optional<std::string> DetachedProcess::exchange(std::string_view request, char terminator, Deadline deadline) {
  while (!request.empty() && await(POLLOUT, deadline)) {
    const ssize_t sent = send(socket_.number(), request.data(), request.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) break;  // it may have answered all the same
    request.remove_prefix(static_cast<size_t>(sent));
  }
  std::string answer;
  while (!answer.ends_with(terminator))
    if (!receive(answer, deadline)) return std::nullopt;
  answer.pop_back();
  return answer;
}

void DetachedProcess::dismiss(Deadline deadline) {
  if (!isReachable()) return;
  shutdown(socket_.number(), SHUT_WR);
  for (std::string ignored; receive(ignored, deadline);) {
  }
}

}  // namespace cudnncheck
