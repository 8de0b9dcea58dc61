#include "runner/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace cudnncheck {
namespace {

pid_t spawn(const std::vector<std::string>& command, const sigset_t& signalMask) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &signalMask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + command.front());
  return child;
}

}  // namespace

Ending runChild(const std::vector<std::string>& command) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2}) sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);              // if it was inherited as ignored, there would be no status to wait for
  sigprocmask(SIG_BLOCK, &awaited, &before);  // for good: a late signal must not cost the report
  const pid_t child = spawn(command, before);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t sender{};
    const int signal = sigwaitinfo(&awaited, &sender);
    // What the terminal sends goes to the whole group, so the child has it already.
    if (signal > 0 && signal != SIGCHLD && sender.si_code != SI_KERNEL) kill(child, signal);
  }
  return WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)} : Ending{WEXITSTATUS(status)};
}

}  // namespace cudnncheck
