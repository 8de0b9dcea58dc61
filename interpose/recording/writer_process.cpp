#include "interpose/recording/writer_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "checker/model/prefetch.h"
#include "interpose/recording/output_file.h"
#include "interpose/system/detached_process.h"
#include "interpose/system/slow_step.h"

namespace cudnncheck {
namespace {

/// Such a program would find the writer among its children, and might wait for it for ever.
bool adoptsOrphans() {
  int isSubreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &isSubreaper);
  return getpid() == 1 || isSubreaper != 0;
}

/// Through a file description of its own, whose lock then lasts exactly as long as the mapping.
Ring* mapAndLock(int file) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < sizeof(Ring) || fallocate(file, 0, 0, sizeof(Ring)) != 0)
    return nullptr;
  const int again = open(fmt::format("/proc/self/fd/{}", file).c_str(), O_RDWR | O_CLOEXEC);
  void* memory = flock(again, LOCK_EX | LOCK_NB) == 0
                     ? mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, again, 0)
                     : MAP_FAILED;
  if (again >= 0) close(again);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, sizeof(Ring), MADV_DONTFORK);
  auto* ring = static_cast<Ring*>(memory);
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&ring->isAlive, &attributes);
  return ring;
}

}  // namespace

std::unique_ptr<WriterProcess> WriterProcess::start(int traceFile, int logFile, compact::Record earlier) try {
  OwnDescriptor file;
  if (const int made = adoptsOrphans() ? -1 : memfd_create("cudnncheck", MFD_CLOEXEC); made >= 0) file.adopt(made);
  Ring* ring = file.number() >= 0 ? mapAndLock(file.number()) : nullptr;
  if (!ring) return nullptr;
  std::unique_ptr<WriterProcess> writer(new WriterProcess(*ring));
  ring->alreadyWritten = earlier.size();
  DetachedProcess process(
      "record-writer",
      {std::to_string(file.number()), std::to_string(traceFile), std::to_string(logFile), markerOfWrittenFiles()},
      {file.number(), traceFile, logFile});
  if (!process.exchange({}, '\0', std::chrono::steady_clock::now() + std::chrono::seconds(5))) return nullptr;
  writer->send(earlier);
  return writer;
} catch (const std::system_error&) {
  return nullptr;
}

WriterProcess::~WriterProcess() { munmap(&ring_, sizeof(Ring)); }

[[gnu::hot]] bool WriterProcess::send(compact::Record record) {
  if (sent_ + record.size() > roomEnd_ || ring_.needsAttention.load(std::memory_order_relaxed) != 0) [[unlikely]]
    return sendInPieces(record);
  uint64_t* const place = &ring_.words[sent_ % Ring::capacity];
  std::copy(record.begin(), record.end(), place);
  // The writer's core has these lines, and the next lock would wait for them.
  constexpr size_t ahead = 128, inLine = 8;
  for (size_t word = 0; word < std::min(record.size(), ahead); word += inLine) prefetch(place + ahead + word);
  ring_.sent.store(sent_ += record.size(), std::memory_order_release);
  return true;
}

[[gnu::noinline]] bool WriterProcess::sendInPieces(compact::Record record) {
  while (!record.empty() && !hasEnded_) {
    roomEnd_ =
        std::min(ring_.taken.load(std::memory_order_acquire), sent_ / Ring::capacity * Ring::capacity) + Ring::capacity;
    const size_t count = std::min<size_t>(record.size(), roomEnd_ - sent_);
    std::copy_n(record.begin(), count, &ring_.words[sent_ % Ring::capacity]);
    ring_.sent.store(sent_ += count, std::memory_order_release);
    record = record.subspan(count);
    if (count == 0) awaitProgress();
  }
  if (ring_.needsAttention.exchange(0) != 0) ring_.wakeWriter();
  return false;
}

void WriterProcess::awaitProgress() {
  const SlowStep slow;
  ring_.wakeWriter();
  const timespec moment{0, 100'000};
  nanosleep(&moment, nullptr);
  if (pthread_mutex_trylock(&ring_.isAlive) == EBUSY) return;
  pthread_mutex_unlock(&ring_.isAlive);
  roomEnd_ = 0;
  hasEnded_ = true;
}

void WriterProcess::flush() {
  while (!hasEnded_ && ring_.written.load(std::memory_order_acquire) != sent_) awaitProgress();
}

}  // namespace cudnncheck
