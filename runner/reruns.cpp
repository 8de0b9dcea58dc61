#include "runner/reruns.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

#include "reports/options.h"
#include "reports/profile/rerun_messages.h"
#include "reports/text.h"
#include "reports/typed_words.h"
#include "runner/cudnn_copies.h"
#include "runner/outputs.h"
#include "runner/own_files.h"
#include "runner/temporary_folder.h"

namespace cudnncheck {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// On a terminal it is drawn in place. Elsewhere it is one line.
class ProgressBar {
 public:
  ProgressBar(const std::string& title, size_t total) : title_(printable(title)), total_(total) {
    if (!isTerminal_) std::cerr << noticeText(title + "...");
  }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (isTerminal_) std::cerr << "\r\033[K";
  }

  void show(size_t done) const {
    constexpr size_t width = 20;
    if (isTerminal_)
      std::cerr << fmt::format("\r{} [{:<{}}] {}/{}", title_, std::string(width * done / total_, '#'), width, done,
                               total_);
  }

 private:
  std::string title_;
  size_t total_;
  bool isTerminal_ = isatty(STDERR_FILENO) != 0;
};

std::vector<std::string> wholeLinesOf(const std::filesystem::path& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line) && !file.eof();) lines.push_back(line);
  return lines;
}

}  // namespace

Reruns runAgain(const RerunJob& job, std::span<const RerunRequest> requests) {
  holdBackSignals();
  const TemporaryFolder folder;
  const std::filesystem::path asked = folder.path() / "requests", answered = folder.path() / "answers";
  Variables variables = job.variables;
  variables["LD_LIBRARY_PATH"] = libraryPathFor(job.cudnn);
  const Command command{ownProgram("rerun"), std::string(job.task), job.cudnn, job.gpu, asked, answered};
  const ProgressBar progress(job.title, std::max<size_t>(requests.size(), 1));
  const Clock::time_point deadline = Clock::now() + job.limit;
  Reruns done;
  do {
    std::string text;
    for (const RerunRequest& request : requests.subspan(done.answers.size())) text += requestLine(request);
    writeFile(asked, text);
    writeFile(answered, "");
    auto running = std::async(std::launch::async, runCaptured, command, variables,
                              std::chrono::ceil<std::chrono::seconds>(deadline - Clock::now()));
    while (running.wait_for(100ms) != std::future_status::ready)
      progress.show(done.answers.size() + std::max<size_t>(wholeLinesOf(answered).size(), 1) - 1);
    const auto [ending, output] = running.get();
    const std::vector<std::string> lines = wholeLinesOf(answered);
    if (lines.empty() && ending.ranOutOfTime) break;
    if (lines.empty())
      throw std::runtime_error(ending.signal == 0 && !output.empty() ? std::string(trimmed(output))
                                                                     : "a process that starts cuDNN " + ending.text());
    done.where = lines.front();
    for (const std::string& line : std::span(lines).subspan(1)) done.answers.push_back(parseRerun(line));
    if (ending.status != 0 && !ending.ranOutOfTime && done.answers.size() < requests.size())
      done.answers.push_back(
          {Rerun::Status::Crashed, ending.signal == SIGALRM ? "it hangs" : "its process " + ending.text()});
  } while (done.answers.size() < requests.size() && Clock::now() < deadline);
  return done;
}

}  // namespace cudnncheck
