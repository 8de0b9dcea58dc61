// What the library and the program record-writer share: a pipe of words, in memory that outlives either of them.
//
//   record-writer RING TRACE LOG MARKER
//
// The first three are inherited descriptors; -1 stands for a file that is not wanted. The file MARKER is deleted if a
// write fails. The writer sends a zero byte on its standard input once it is ready.
//
// - The program alone changes `sent`, and the writer alone `taken` and `written`. All three count words, and only grow.
// - The words from `taken` to `sent` are the writer's, and the rest the program's.
// - The program holds a lock on the ring's file through its mapping, which ends when it exits, execs or is killed.
// - The writer holds `isAlive`, a robust mutex, and a shared lock on each of its files, until it ends.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>

namespace cudnncheck {

struct Ring {
  static constexpr size_t capacity = size_t{1} << 19;
  enum File : uint8_t { Trace, Log };

  alignas(64) std::atomic<uint64_t> sent;
  alignas(64) std::atomic<uint64_t> taken, written;
  /// Set by the writer for the program's next record: it is asleep, or a file has failed.
  alignas(64) std::atomic<uint32_t> needsAttention;
  std::atomic<uint32_t> wakeUps;
  std::array<std::atomic<int>, 2> errors;  // the errno of each File
  uint64_t alreadyWritten;                 // the program has written the first words itself
  pthread_mutex_t isAlive;
  alignas(64) std::array<uint64_t, capacity> words;

  void wakeWriter() {
    ++wakeUps;
    syscall(SYS_futex, &wakeUps, FUTEX_WAKE, 1);
  }

  /// For less than a second, and not at all if `wakeUps` is no longer `seen`.
  void sleep(uint32_t seen, std::chrono::nanoseconds longest) {
    const timespec time{0, longest.count()};
    syscall(SYS_futex, &wakeUps, FUTEX_WAIT, seen, &time);
  }
};

}  // namespace cudnncheck
