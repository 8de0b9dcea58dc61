#include "interpose/system/host_memory.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <string>

#include "interpose/system/known_mappings.h"
#include "interpose/system/uncancellable.h"

namespace cudnncheck {

constinit thread_local StackBounds threadStack;

[[gnu::cold, gnu::noinline]] void askForStackBounds() {
  const int savedErrno = errno;
  threadStack = {1, 1};  // empty, should it stay unknown
  if (pthread_attr_t attributes; pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* low = nullptr;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    threadStack = {reinterpret_cast<uint64_t>(low), reinterpret_cast<uint64_t>(low) + size};
  }
  errno = savedErrno;
}

[[gnu::hot, gnu::noinline]] int64_t readableBytes(uint64_t address, int64_t wanted) {
  uint64_t end = address + roomOnStack(address);
  if (end == address && isInKnownMapping(address)) end = (address / smallestPage + 1) * smallestPage;
  while (end - address < static_cast<uint64_t>(wanted) && isReadable(end)) {
    if (end == address) learnMappingOf(address);
    end = (end / smallestPage + 1) * smallestPage;
  }
  return std::min(wanted, static_cast<int64_t>(end - address));
}

bool isMapped(uint64_t address) {
  const auto page = static_cast<uint64_t>(getpagesize());
  unsigned char resident = 0;
  return mincore(reinterpret_cast<void*>(address / page * page), 1, &resident) == 0;
}

std::string fileMappedAt(uint64_t address) {
  const Uncancellable uncancellable;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    size_t dash = 0;
    if (std::stoull(line, &dash, 16) <= address && address < std::stoull(line.substr(dash + 1), nullptr, 16))
      return line.substr(std::min(line.find('/'), line.size()));
  }
  return {};
}

bool isDriverMapping(uint64_t address) { return fileMappedAt(address).find("/dev/nvidia") != std::string::npos; }

}  // namespace cudnncheck
